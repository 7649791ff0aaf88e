/** What holds the elements of each type. Those narrower than a byte are packed, the first lowest. */
export interface Data {
  float32: Float32Array;
  float64: Float64Array;
  /** Bits; or, where the engine has that, a Float16Array. */
  float16: Uint16Array;
  bfloat16: Uint16Array;
  float8e4m3fn: Uint8Array;
  float8e4m3fnuz: Uint8Array;
  float8e5m2: Uint8Array;
  float8e5m2fnuz: Uint8Array;
  float8e8m0: Uint8Array;
  float4e2m1: Uint8Array;
  int2: Int8Array;
  int4: Int8Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint2: Uint8Array;
  uint4: Uint8Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  bool: Uint8Array;
  string: string[];
}

export type Item<Type extends keyof Data> = Data[Type][number];

/** A `Tensor` of onnxruntime-web is one too. */
export interface Tensor<Type extends keyof Data> {
  readonly type: Type;
  readonly dims: readonly number[];
  readonly data: Data[Type];
  readonly size?: number;
}

export interface Metadata {
  readonly name: string;
  readonly isTensor: boolean;
  readonly type: keyof Data;
  /** Sizes, and the names of those that are open. Absent if the rank is not fixed. */
  readonly shape?: readonly (number | string)[];
  readonly keyType?: "int64" | "string";
  readonly isSequence?: true;
  readonly isOptional?: true;
}

export interface RunOptions {
  /** Sees each token of a generator as it is chosen. Returning false makes it the last. */
  onToken?: (token: number) => boolean | void;
}

export interface Model {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly stateNames: readonly string[];
  readonly inputMetadata: readonly Metadata[];
  readonly outputMetadata: readonly Metadata[];

  /** The outputs are copies. A failed run leaves the state as it was. */
  run(inputs: Inputs, options?: RunOptions): Promise<Outputs>;
  run<Name extends keyof Outputs>(
    inputs: Inputs,
    fetches: readonly Name[],
    options?: RunOptions,
  ): Promise<Pick<Outputs, Name>>;
  /** For where nothing can be awaited, as in an AudioWorklet. */
  runSync(inputs: Inputs, options?: RunOptions): Outputs;

  reset(): void;
  readState(): States;
  writeState(states: States): void;
  /** A model with a copy of this one's state. The two share their weights. */
  fork(): Model;

  release(): Promise<void>;
}

export interface LoadOptions {
  /** By default, the .wasm file beside this module. A relative URL also starts from there. */
  wasm?: string | URL | BufferSource | WebAssembly.Module;
  seed?: number | bigint;
  memoryLimit?: number | bigint;
  iterationLimit?: number | bigint;
  depthLimit?: number | bigint;
}

export function load(options?: LoadOptions): Promise<Model>;

export class EddyError extends Error {
  /** One of the C interface's status codes. */
  readonly status: number;
}
