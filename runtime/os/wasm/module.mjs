// Moves tensors between JavaScript and a model's memory. The compiler puts MODEL in front.

/** By ONNX's number: a name, the array that holds such elements, and their bits. */
const TYPES = [
  [],
  ["float32", Float32Array, 32],
  ["uint8", Uint8Array, 8],
  ["int8", Int8Array, 8],
  ["uint16", Uint16Array, 16],
  ["int16", Int16Array, 16],
  ["int32", Int32Array, 32],
  ["int64", BigInt64Array, 64],
  ["string", Array, 64],
  ["bool", Uint8Array, 8],
  ["float16", globalThis.Float16Array ?? Uint16Array, 16],
  ["float64", Float64Array, 64],
  ["uint32", Uint32Array, 32],
  ["uint64", BigUint64Array, 64],
  [],
  [],
  ["bfloat16", Uint16Array, 16],
  ["float8e4m3fn", Uint8Array, 8],
  ["float8e4m3fnuz", Uint8Array, 8],
  ["float8e5m2", Uint8Array, 8],
  ["float8e5m2fnuz", Uint8Array, 8],
  ["uint4", Uint8Array, 4],
  ["int4", Int8Array, 4],
  ["float4e2m1", Uint8Array, 4],
  ["float8e8m0", Uint8Array, 8],
  ["uint2", Uint8Array, 2],
  ["int2", Int8Array, 2],
];
const TYPE_NUMBERS = new Map(TYPES.map(([name], number) => [name, number]));

// From eddy.h, with the offsets of an eddy_value's fields in words.
const [TENSOR, SEQUENCE, OPTIONAL, MAP] = [1, 2, 3, 4];
const [KIND, TYPE, RANK, DIMS, DATA, COUNT, ITEMS] = [0, 1, 3, 4, 5, 6, 7];
const VALUE_BYTES = 32;
const [INVALID_ARGUMENT, INVALID_INPUT, OUT_OF_MEMORY] = [1, 2, 4];

const FAILURE = Symbol("the runtime's way out of a failed call");
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class EddyError extends Error {
  name = "EddyError";

  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function refuse(port, fault) {
  throw new EddyError(INVALID_INPUT, `input '${port.name}' ${fault}`);
}

/** A running copy of the module. Contexts that are forked from each other share one. */
class Instance {
  /** What the present call has been lent. */
  #lent = [];
  #words = new Uint32Array();
  isBusy = false;
  onToken = null;

  static async start(source) {
    const instance = new Instance();
    const attempt = (body, argument) => {
      try {
        instance.exports.call(body, argument);
        return 1;
      } catch (thrown) {
        if (thrown === FAILURE) return 0;
        throw thrown;
      }
    };
    const abandon = () => {
      throw FAILURE;
    };
    const imports = { eddy: { attempt, abandon, token: (_, token) => instance.onToken(token) } };
    const made = await WebAssembly.instantiate(source, imports);
    instance.exports = (made.instance ?? made).exports;
    return instance;
  }

  call(name, ...values) {
    return this.exports[`${MODEL.prefix}_${name}`](...values);
  }

  /** Memory that grows leaves earlier views empty. */
  get words() {
    if (this.#words.length === 0) this.#words = new Uint32Array(this.exports.memory.buffer);
    return this.#words;
  }

  bytes(address, length) {
    return new Uint8Array(this.words.buffer, address, length);
  }

  borrow(length) {
    const address = length < 2 ** 31 ? this.exports.allocate(length + 1) >>> 0 : 0;
    if (!address) throw new EddyError(OUT_OF_MEMORY, `out of memory: no room for ${length} bytes`);
    this.#lent.push(address);
    return address;
  }

  /** Runs `action`, and then frees what it has borrowed. */
  during(action) {
    if (this.isBusy) throw new EddyError(INVALID_ARGUMENT, "the model is in the middle of a run");
    this.isBusy = true;
    try {
      return action();
    } finally {
      this.isBusy = false;
      while (this.#lent.length > 0) this.exports.release(this.#lent.pop());
    }
  }

  messageOf(context) {
    const text = this.bytes(this.call("message", context) >>> 0);
    return decoder.decode(text.subarray(0, text.indexOf(0)));
  }

  lend(array) {
    const address = this.borrow(array.byteLength);
    this.bytes(address, array.byteLength).set(
      new Uint8Array(array.buffer, array.byteOffset, array.byteLength),
    );
    return address;
  }

  /** Returns the address of an array of values, each of which `write` fills in. */
  writeAll(items, write) {
    const first = this.borrow(items.length * VALUE_BYTES);
    for (let index = 0; index < items.length; ++index)
      write(first + index * VALUE_BYTES, items[index], index);
    return first;
  }

  writeItems(address, kind, items, write) {
    const first = this.writeAll(items, write);
    this.words.set([kind, 0, 0, 0, 0, 0, items.length, first], address / 4);
  }

  writeValue(address, port, value) {
    const writeItem = (at, item) =>
      port.keyType ? this.writeMap(at, port, item) : this.writeTensor(at, port, item);
    if (value === undefined || value === null) {
      if (!port.isOptional) refuse(port, "is missing");
      this.writeItems(address, OPTIONAL, []);
    } else if (port.isSequence) {
      if (!Array.isArray(value)) refuse(port, "must be an array");
      this.writeItems(address, SEQUENCE, value, writeItem);
    } else {
      writeItem(address, value);
    }
  }

  writeMap(address, port, map) {
    if (!(map instanceof Map)) refuse(port, "must be a Map");
    const vectors = [
      { type: port.keyType, dims: [map.size], data: [...map.keys()] },
      { type: port.type, dims: [map.size], data: [...map.values()] },
    ];
    this.writeItems(address, MAP, vectors, (at, vector) => this.writeTensor(at, port, vector));
  }

  writeTensor(address, port, tensor) {
    const { type: name, dims, data } = tensor ?? {};
    const type = TYPE_NUMBERS.get(name);
    if (!name || !type || !Array.isArray(dims) || !data)
      refuse(port, "must be a tensor, with a known type, dims and data");
    if (!dims.every((size) => Number.isSafeInteger(size) && size >= 0))
      refuse(port, `has the impossible shape [${dims.join(", ")}]`);
    const count = dims.reduce((product, size) => product * size, 1);
    const length = Math.ceil((count * Math.min(TYPES[type][2], 8)) / 8);
    if (data.length !== length)
      refuse(port, `has ${data.length} elements, but its dims call for ${length}`);
    const elements = this.lend(this.#elementsOf(port, type, data));
    const sizes = this.borrow(8 * dims.length);
    const words = this.words;
    dims.forEach((size, axis) => {
      words[sizes / 4 + 2 * axis] = size;
      words[sizes / 4 + 2 * axis + 1] = size / 2 ** 32;
    });
    words.set([TENSOR, type, 0, dims.length, sizes, elements, 0, 0], address / 4);
  }

  #elementsOf(port, type, data) {
    const [name, Holder] = TYPES[type];
    if (name === "string") {
      if (!Array.isArray(data) || !data.every((text) => typeof text === "string"))
        refuse(port, "must have an array of strings");
      const texts = data.map((text) => encoder.encode(text));
      return Uint32Array.from(texts.flatMap((text) => [this.lend(text), text.length]));
    }
    const holder = data[Symbol.toStringTag];
    if (holder === Holder.name || (name === "float16" && holder === "Uint16Array")) return data;
    // A plain array has numbers, which only some arrays can convert.
    if (!Array.isArray(data) || /float(16|8|4)/.test(name))
      refuse(port, `must have its ${name} elements in a ${Holder.name}`);
    return Holder.from(data, name.endsWith("int64") ? BigInt : Number);
  }

  /** Copies it, since the model reuses its memory. */
  readValue(address) {
    const field = (offset) => this.words[address / 4 + offset];
    if (field(KIND) === TENSOR)
      return this.#readTensor(field(TYPE), field(RANK), field(DIMS), field(DATA));
    const items = this.readAll(field(ITEMS), field(COUNT));
    if (field(KIND) === MAP)
      return new Map(Array.from(items[0].data, (key, index) => [key, items[1].data[index]]));
    return field(KIND) === OPTIONAL ? (items[0] ?? null) : items;
  }

  readAll(first, count) {
    const values = [];
    for (let index = 0; index < count; ++index)
      values.push(this.readValue(first + index * VALUE_BYTES));
    return values;
  }

  #readTensor(number, rank, sizes, elements) {
    const [type, Holder, bits] = TYPES[number];
    const words = this.words;
    const dims = [];
    for (let at = sizes / 4; dims.length < rank; at += 2) dims.push(words[at] + words[at + 1] * 2 ** 32);
    const size = dims.reduce((product, each) => product * each, 1);
    const textAt = (_, index) =>
      decoder.decode(this.bytes(words[elements / 4 + 2 * index], words[elements / 4 + 2 * index + 1]));
    const data =
      type === "string"
        ? Array.from({ length: size }, textAt)
        : new Holder(words.buffer, elements, Math.ceil((size * Math.min(bits, 8)) / 8)).slice();
    return { type, dims, data, size };
  }
}

const namesOf = (ports) => ports.map((port) => port.name);
const byName = (ports, values) =>
  Object.fromEntries(ports.map((port, index) => [port.name, values[index]]));

/** One context of the model. */
class Model {
  inputNames = namesOf(MODEL.inputs);
  outputNames = namesOf(MODEL.outputs);
  stateNames = namesOf(MODEL.states);
  inputMetadata = MODEL.inputs;
  outputMetadata = MODEL.outputs;
  #instance;
  #context;
  #options;

  /** `make` is given the options and a place for the context. */
  constructor(instance, options, make) {
    this.#instance = instance;
    this.#options = options;
    instance.during(() => {
      const { seed, memoryLimit, iterationLimit, depthLimit } = options;
      const numbers = [seed, memoryLimit, iterationLimit, depthLimit].map((n) => BigInt(n ?? 0));
      const place = instance.borrow(4);
      const status = make(instance.exports.options(...numbers), place);
      this.#context = instance.words[place / 4];
      if (status === 0) return;
      const error = new EddyError(status, instance.messageOf(this.#context));
      instance.call("destroy", this.#context);
      throw error;
    });
  }

  #call(name, ...values) {
    if (!this.#context) throw new EddyError(INVALID_ARGUMENT, "the model has been released");
    if (!this.#instance.exports[`${MODEL.prefix}_${name}`])
      throw new EddyError(INVALID_ARGUMENT, `${name} needs a model with ${name === "on_token" ? "a generator" : "states"}`);
    const status = this.#instance.call(name, this.#context, ...values);
    if (status) throw new EddyError(status, this.#instance.messageOf(this.#context));
  }

  #write(ports, values) {
    const names = Object.keys(values);
    const unknown = names.find((name) => !ports.some((port) => port.name === name));
    if (unknown !== undefined)
      throw new EddyError(INVALID_INPUT, `the model takes no '${unknown}', only: ${namesOf(ports).join(", ")}`);
    const write = (address, port) =>
      this.#instance.writeValue(address, port, Object.hasOwn(values, port.name) ? values[port.name] : null);
    return this.#instance.writeAll(ports, write);
  }

  /** An exception must not pass through the run, so it stops that and is thrown afterwards. */
  #watch(onToken, run) {
    const thrown = [];
    this.#instance.onToken = (token) => {
      try {
        return onToken(Number(token)) === false;
      } catch (error) {
        return thrown.push(error);
      }
    };
    this.#call("on_token", this.#instance.exports.tokenCallback(), 0);
    try {
      run();
    } finally {
      this.#call("on_token", 0, 0);
    }
    if (thrown.length > 0) throw thrown[0];
  }

  runSync(inputs, fetches, options) {
    if (!Array.isArray(fetches)) [fetches, options] = [this.outputNames, fetches];
    const unknown = fetches.find((name) => !this.outputNames.includes(name));
    if (unknown !== undefined)
      throw new EddyError(INVALID_ARGUMENT, `the model has no output '${unknown}'`);
    const instance = this.#instance;
    return instance.during(() => {
      const given = this.#write(MODEL.inputs, inputs);
      const count = MODEL.outputs.length;
      const results = instance.borrow(count * VALUE_BYTES);
      const run = () => this.#call("run_values", given, MODEL.inputs.length, results, count);
      if (options?.onToken) this.#watch(options.onToken, run);
      else run();
      const read = (name) => instance.readValue(results + this.outputNames.indexOf(name) * VALUE_BYTES);
      return Object.fromEntries(fetches.map((name) => [name, read(name)]));
    });
  }

  async run(inputs, fetches, options) {
    return this.runSync(inputs, fetches, options);
  }

  reset() {
    this.#instance.during(() => this.#call("reset"));
  }

  readState() {
    const count = MODEL.states.length;
    return this.#instance.during(() => {
      const values = this.#instance.borrow(count * VALUE_BYTES);
      this.#call("read_state", values, count);
      return byName(MODEL.states, this.#instance.readAll(values, count));
    });
  }

  writeState(states) {
    this.#instance.during(() =>
      this.#call("write_state", this.#write(MODEL.states, states), MODEL.states.length),
    );
  }

  fork() {
    if (!this.#context || !this.#instance.exports[`${MODEL.prefix}_fork`]) this.#call("fork");
    const make = (options, place) => this.#instance.call("fork", this.#context, options, place);
    return new Model(this.#instance, this.#options, make);
  }

  async release() {
    this.#instance.during(() => this.#instance.call("destroy", this.#context));
    this.#context = 0;
  }
}

async function read(address) {
  const url = new URL(address, import.meta.url);
  if (url.protocol === "file:" && globalThis.process?.versions?.node) {
    // Bundlers leave a name alone that they cannot read.
    const files = "node:fs/promises";
    return (await import(/* webpackIgnore: true */ /* @vite-ignore */ files)).readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: status ${response.status}`);
  return response.arrayBuffer();
}

export async function load(options = {}) {
  const known = ["wasm", "seed", "memoryLimit", "iterationLimit", "depthLimit"];
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw new EddyError(INVALID_ARGUMENT, `load has no option '${unknown}'`);
  const wasm = options.wasm ?? encodeURIComponent(MODEL.file);
  const isAddress = typeof wasm === "string" || wasm instanceof URL;
  const instance = await Instance.start(isAddress ? await read(wasm) : wasm);
  return new Model(instance, options, (given, place) => instance.call("create", given, place));
}
