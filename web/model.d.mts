export type DType = 'float32' | 'int32' | 'bool' | 'string' | 'complex64';

/** Values in row-major order. A complex number is two values. */
export interface Shaped<Data> {
  data: Data;
  shape: readonly number[];
}

export type Nested<Element> = Element | readonly Nested<Element>[];
export type NumberList = ArrayLike<number> | ArrayLike<bigint>;
export type Numbers = Nested<number | bigint | boolean | NumberList> | Shaped<NumberList | readonly boolean[]> | Tensor;
export type Strings = Nested<string> | Shaped<readonly string[]> | Tensor;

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
export type Images = Image | readonly Image[] | PixelTensor;

/** A TF.js tensor. It stays on its back end, and stays the caller's. */
export interface Tensor {
  readonly shape: number[];
  readonly dtype: string;
  data(): Promise<ArrayLike<number | string>>;
  dispose(): void;
}

/** What tf.browser.fromPixels gives. It is resized and scaled on its back end. */
export interface PixelTensor {
  pixels: Tensor;
}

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

export interface Detection extends Class {
  /** In the pixels of the picture that was passed. */
  box: { x: number; y: number; width: number; height: number };
}

export interface Detections {
  /** Those of the first picture, best first. */
  detections: Detection[];
  detectionsBySample: Detection[][];
}

export interface ClassMap {
  /** Those of the picture that was passed. */
  width: number;
  height: number;
  /** The class of each pixel, row by row. It is -1 where the picture was cropped off. */
  data: Int16Array;
  /** Those that occur, each with its share of the pixels. */
  classes: { label: string; index: number; share: number }[];
}

export interface Segmentation {
  /** That of the first picture. */
  classMap: ClassMap;
  classMaps: ClassMap[];
}

export interface ImageSettings {
  /** What pixel values 0 and 255 become. */
  range: [number, number];
  /** For each channel. They apply after the range. */
  mean: number[];
  std: number[];
  fit: 'stretch' | 'crop' | 'letterbox';
  /** The red, green and blue that show through a transparent picture. Default: white, or black under a white drawing. */
  background?: [number, number, number];
}

export interface TensorInfo {
  name: string;
  dtype: DType;
  /** null for a size, or a rank, that the model leaves open. */
  shape: (number | null)[] | null;
  /** How an image becomes this input, if one can. */
  image?: ImageSettings & {
    height: number | null;
    width: number | null;
    channels: number;
    channelsFirst: boolean;
    /** Of one image: 1 if it is flattened, and 2 if it has no channel axis. */
    rank: number;
    batched: boolean;
    /** Whether the shape says that it is meant for pictures, and not only that one fits. */
    isEvident: boolean;
    rangeOrigin: 'given' | 'inferred' | 'guessed';
  };
  /** For an input that no output depends on. It may be left out. */
  isUnused?: boolean;
  /** For an input that is carried between calls: the position of the output that feeds it. */
  state?: { output: number };
  /** Whether this output has a score for each label. */
  classes?: boolean;
  role?: 'boxes' | 'scores' | 'classes' | 'count' | 'yolo' | 'mask';
}

export interface LoadOptions {
  /** TF.js or tf2js/runtime. Default: the global `tf`, else the package `@tensorflow/tfjs`. */
  tf?: object;
  /**
   * Makes this TF.js's back end first. 'auto' takes the fastest that passes the model's self-test
   * on this device. Default: the one in use.
   */
  backend?: string;
  /** For tf2js/runtime on a cross-origin isolated page. Default: one for each core, up to 4. */
  threads?: number;
  /** In place of those given at conversion. */
  labels?: readonly string[];
  image?: Partial<ImageSettings>;
  onProgress?: (fraction: number, bytes: { loaded: number; total: number }) => void;
  /** false keeps shards out of the browser's Cache Storage. */
  cache?: boolean;
  signal?: Browser<'AbortSignal'>;
  /** In place of the global one, to add credentials for instance. */
  fetch?: (url: string, init: object) => Promise<unknown>;
}

export interface PredictOptions {
  /** How many classes to list. Default: 5. */
  top?: number;
  /** The least score of a detection. Default: 0.5. */
  minScore?: number;
  /** A box goes if a better one of its class overlaps it by more, as intersection over union. Default: 0.5. */
  maxOverlap?: number;
  /** Default: 100. */
  maxDetections?: number;
  tensors?: false;
}

/** How a back end did in the self-test: the time of a run, or what went wrong. */
export interface Trial {
  backend: string;
  ms?: number;
  problem?: string;
}

export interface Model {
  /** Leaves the outputs on the back end. The caller disposes of each. */
  predict(inputs: Inputs, options: { tensors: true }): Promise<Record<keyof Outputs, Tensor>>;
  predict(inputs: Inputs, options?: PredictOptions): Promise<Outputs>;
  /** Runs once, so that shaders are compiled before the first real call. The carried state stays as it is. */
  warmUp(): Promise<void>;
  /** Made-up inputs that `predict` takes. */
  exampleInputs(): Inputs;
  /** Returns the carried state to its saved value. */
  reset(): Promise<void>;
  /** Frees the weights, once the calls under way have ended. */
  dispose(): Promise<void>;
  /** The back end on which it was loaded, or 'tf2js' for tf2js/runtime. */
  readonly backend: string;
  /** Empty unless the back end was 'auto'. */
  readonly trials: readonly Trial[];
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  readonly labels: readonly string[];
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
export type Outputs = Record<string, Result<ArrayLike<number | string>> & Partial<Classes & Detections & Segmentation>>;
