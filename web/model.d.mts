export type DType = 'float32' | 'int32' | 'bool' | 'string' | 'complex64';

/** Values in row-major order. A complex number is two values. */
export interface Shaped<Data> {
  data: Data;
  shape: readonly number[];
}

export type Nested<Element> = Element | readonly Nested<Element>[];
export type NumberList = ArrayLike<number> | ArrayLike<bigint>;
export type Numbers = Nested<number | bigint | boolean | NumberList> | Shaped<NumberList | readonly boolean[]>;
export type Strings = Nested<string> | Shaped<readonly string[]>;

/** RGBA bytes, as in ImageData. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

/** A browser class, or `never` in a project without the DOM's types. */
type Browser<Name extends string> = typeof globalThis extends Record<Name, { prototype: infer T }> ? T : never;

export type Image = Pixels | Browser<'HTMLImageElement'> | Browser<'HTMLCanvasElement'> | Browser<'HTMLVideoElement'>
  | Browser<'ImageBitmap'> | Browser<'OffscreenCanvas'> | Browser<'VideoFrame'> | Browser<'Blob'>;
/** Resized and scaled by the loader. Several make a batch. */
export type Images = Image | readonly Image[];

export interface Result<Data, Shape extends number[] = number[]> {
  dtype: DType;
  shape: Shape;
  data: Data;
}

export interface Class {
  label: string;
  index: number;
  /** As the model gave it: a probability or a logit. */
  score: number;
}

export interface Classes {
  /** The best classes of the first sample, best first. */
  top: Class[];
  /** The same for each row of the output. */
  tops: Class[][];
}

export interface TensorInfo {
  name: string;
  dtype: DType;
  /** null for a size, or a rank, that the model leaves open. */
  shape: (number | null)[] | null;
  /** How an image becomes this input, if one can. */
  image?: {
    height: number | null;
    width: number | null;
    channels: number;
    channelsFirst: boolean;
    /** Of one image: 1 if it is flattened, and 2 if it has no channel axis. */
    rank: number;
    batched: boolean;
    range: [number, number];
  };
  /** For an input that is carried between calls: the position of the output that feeds it. */
  state?: { output: number };
  /** Whether this output has a score for each label. */
  classes?: boolean;
}

export interface LoadOptions {
  /** TF.js. Default: the global `tf`, else the package `@tensorflow/tfjs`. */
  tf?: object;
  /** Makes this TF.js's back end first. Default: the one in use. */
  backend?: string;
  onProgress?: (fraction: number, bytes: { loaded: number; total: number }) => void;
  /** false keeps shards out of the browser's Cache Storage. */
  cache?: boolean;
  signal?: Browser<'AbortSignal'>;
  /** In place of the global one, to add credentials for instance. */
  fetch?: (url: string, init: object) => Promise<unknown>;
}

export interface Model {
  /** `top` is how many classes to list. Default: 5. */
  predict(inputs: Inputs, options?: { top?: number }): Promise<Outputs>;
  /** Returns the carried state to its saved value. */
  reset(): Promise<void>;
  /** Frees the weights, once the calls under way have ended. */
  dispose(): Promise<void>;
  /** The GraphModel or LayersModel inside. */
  readonly tfjsModel: unknown;
}

/** `where` is the model's folder or its model.json. Default: the folder of model.mjs. */
export function load(where?: string | Browser<'URL'>, options?: LoadOptions): Promise<Model>;

export const inputs: readonly TensorInfo[];
export const outputs: readonly TensorInfo[];
export const labels: readonly string[];
/** Those of cpu, wasm, webgl and webgpu on which the model is right. */
export const backends: readonly string[];

// This model
export type Inputs = Record<string, Numbers | Strings | Images>;
export type Outputs = Record<string, Result<ArrayLike<number | string>> & Partial<Classes>>;
