// One engine's turn in node. Usage: MODULE FOLDER [MODEL.onnx]
//
// FOLDER/inputs.json lists each data set's tensors, whose bytes lie beside it, and outputs.json is
// written likewise. The first set is timed. With a model, MODULE is onnxruntime-web.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";

// V8 optimises a function only once it has run for a while.
const [WARM_UP_MS, TIMED_MS, LEAST_CALLS] = [2000, 1000, 5];
const HOLDERS = { float32: Float32Array, int32: Int32Array, int64: BigInt64Array, bool: Uint8Array };

const [module, folder, onnx] = process.argv.slice(2);
const engine = await import(pathToFileURL(module));

async function open() {
  if (!onnx) return engine.load();
  engine.env.wasm.numThreads = 1;
  const files = [`${onnx}.data`].filter((file) => existsSync(file));
  const externalData = files.map((file) => ({ path: basename(file), data: readFileSync(file) }));
  return engine.InferenceSession.create(readFileSync(onnx), { externalData });
}

function read({ type, dims, file }) {
  const data = new HOLDERS[type](Uint8Array.from(readFileSync(`${folder}/${file}`)).buffer);
  return onnx ? new engine.Tensor(type, data, dims) : { type, dims, data };
}

function write({ type, dims, data }, file) {
  writeFileSync(`${folder}/${file}`, data);
  return { type, dims, file };
}

async function timesWithin(milliseconds) {
  const times = [];
  const end = performance.now() + milliseconds;
  for (let start; (start = performance.now()) < end || times.length < LEAST_CALLS; ) {
    await model.run(feeds[0]);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

const sets = JSON.parse(readFileSync(`${folder}/inputs.json`)).map((set) => set.map(read));
const [start, residentBefore] = [performance.now(), process.memoryUsage.rss()];
const model = await open();
const feeds = sets.map((set) => Object.fromEntries(model.inputNames.map((name, k) => [name, set[k]])));
await model.run(feeds[0]);
const start_up_us = 1000 * (performance.now() - start);
await timesWithin(WARM_UP_MS);
const times = await timesWithin(TIMED_MS);
const resident_bytes = 1024 * process.resourceUsage().maxRSS - residentBefore;

const written = [];
for (const feed of feeds) {
  const outputs = await model.run(feed);
  written.push(model.outputNames.map((name, k) => write(outputs[name], `out${written.length}.${k}`)));
}
writeFileSync(`${folder}/outputs.json`, JSON.stringify(written));
console.log(JSON.stringify({ median_us: 1000 * times[times.length >> 1], start_up_us, resident_bytes }));
