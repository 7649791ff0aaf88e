// The twin of run_library.c, for the module in the current folder.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [TENSOR, SEQUENCE, STRING] = [1, 2, 8];
// By ONNX's number.
const NAMES = `- float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
  - - bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1
  float8e8m0 uint2 int2`.split(/\s+/);
const HOLDERS = {
  ...{ float32: Float32Array, float64: Float64Array, float16: Uint16Array, bfloat16: Uint16Array },
  ...{ int2: Int8Array, int4: Int8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array },
  ...{ uint16: Uint16Array, uint32: Uint32Array, int64: BigInt64Array, uint64: BigUint64Array },
};

const request = readFileSync("request");
let position = 0;
const reply = [];

const readWord = () => Number(request.readBigInt64LE((position += 8) - 8));
const readAll = (count, read) => Array.from({ length: count }, () => read());
const writeWords = (...words) => reply.push(Buffer.from(BigInt64Array.from(words, BigInt).buffer));

function readPiece() {
  const length = readWord();
  return new Uint8Array(request.subarray(position, (position += length)));
}

function writePiece(bytes) {
  writeWords(bytes.length);
  reply.push(bytes);
}

function readValue() {
  const kind = readWord();
  if (kind !== TENSOR) return kind === SEQUENCE ? readAll(readWord(), readValue) : null;
  const type = NAMES[readWord()];
  const dims = readAll(readWord(), readWord);
  const count = dims.reduce((product, size) => product * size, 1);
  const data =
    type === NAMES[STRING]
      ? readAll(count, () => Buffer.from(readPiece()).toString())
      : new (HOLDERS[type] ?? Uint8Array)(readPiece().buffer);
  return { type, dims, data };
}

function writeValue(value) {
  if (value === null) return writeWords(0);
  if (Array.isArray(value)) {
    writeWords(SEQUENCE, value.length);
    return value.forEach(writeValue);
  }
  const { type, dims, data } = value;
  writeWords(TENSOR, NAMES.indexOf(type), dims.length, ...dims);
  if (type === NAMES[STRING]) data.forEach((text) => writePiece(Buffer.from(text)));
  else writePiece(Buffer.from(data.buffer));
}

const { load } = await import(pathToFileURL("model.mjs"));
const model = await load();
try {
  while (position < request.length) {
    readWord();
    const outputs = await model.run(Object.fromEntries(model.inputNames.map((n) => [n, readValue()])));
    model.outputNames.forEach((name) => writeValue(outputs[name]));
  }
  writeFileSync("reply", Buffer.concat(reply));
} catch (error) {
  console.error(error);
  writeFileSync("message", error.message);
  process.exitCode = error.status ?? 100;
}
