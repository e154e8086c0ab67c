export type Path = string | URL;
/** A number of bytes, or a text such as "4M". */
export type Size = number | string;
export type Backend = 'cpu' | 'wasm' | 'webgl' | 'webgpu';
type Many<T> = T | T[];
/** "NAME=VALUE" texts, or an object of the same. */
type Named<T> = Many<string> | Record<string, T>;

/** Each option is a flag of `man tf2js`, in camel case, apart from these first two. */
export interface CommonOptions {
  /** Aborting it stops the command, leaves the output folder as it was, and rejects with its reason. */
  signal?: AbortSignal;
  onProgress?: (progress: { task: string; done: number; total: number }) => void;
  limit?: Named<Size>;
  threads?: number;
}

export interface CheckOptions extends CommonOptions {
  backends?: string | Backend[];
  allowOp?: Many<string>;
  allowUnknownOps?: boolean;
}

interface SourceOptions extends Omit<CheckOptions, 'allowUnknownOps'> {
  outputs?: Many<string>;
  inputs?: Many<string>;
  set?: Named<string | number | boolean>;
  signature?: string;
  tags?: Many<string>;
  allowSetting?: Many<string>;
  state?: 'reset' | 'io';
}

export interface InspectOptions extends SourceOptions {
  optimizeFor?: 'wasm' | 'gpu';
  ir?: boolean;
  dot?: boolean;
}

export interface VerifyOptions extends SourceOptions {
  maxError?: number;
  executor?: 'cpu';
  feed?: Named<Path>;
  expect?: Named<Path>;
  data?: Many<Path>;
  samples?: number;
  batch?: number;
  seed?: number;
  feature?: Named<string>;
  imageRange?: string | [number, number];
  imageMean?: string | number | number[];
  imageStd?: string | number | number[];
  imageFit?: 'stretch' | 'crop' | 'letterbox';
  dataCache?: Size;
}

export interface ConvertOptions extends VerifyOptions, CheckOptions {
  to?: 'graph' | 'layers';
  optimizeFor?: 'wasm' | 'gpu';
  disablePass?: Many<string>;
  checkPasses?: boolean;
  shardSize?: Size;
  shards?: 'stable' | 'fixed';
  splitByLayer?: boolean;
  keepOldShards?: boolean;
  gzip?: boolean;
  sync?: boolean;
  metadata?: Named<Path>;
  namedResults?: boolean;
  loader?: boolean;
  labels?: Path;
  outputRole?: Named<'boxes' | 'scores' | 'classes' | 'count' | 'yolo' | 'mask' | 'none'>;
  boxOrder?: 'yxyx' | 'xyxy' | 'xywh' | 'cxcywh';
  firstClass?: number;
  /** "float16", "uint16", "uint8" or "float32", each with any ":GLOB,..." after it. */
  quantize?: Many<string>;
  maxBytes?: Size;
  noVerify?: boolean;
  requireVerify?: boolean;
}

export interface Diagnostic {
  severity: 'note' | 'warning' | 'error';
  cause?: 'check' | 'usage' | 'input' | 'unsupported' | 'limit' | 'system' | 'cancelled';
  file?: string;
  place?: string;
  message: string;
  remedy?: string;
}

/** What `--json` prints. docs/reference/json.md has every key. */
export interface Report {
  ok: boolean;
  exit_status: number;
  diagnostics: Diagnostic[];
  error?: Diagnostic;
  [key: string]: unknown;
}

export interface TensorInfo {
  name: string;
  dtype: string;
  /** -1 is an open size, and null an unknown rank. */
  shape: number[] | null;
}

export interface InspectReport extends Report {
  source: { format: string; nodes: number; bytes: number; producer?: string };
  inputs: TensorInfo[];
  outputs: TensorInfo[];
  stripped?: Record<string, number>;
  backends?: Backend[];
  call?: 'execute' | 'executeAsync' | 'predict';
  kernels?: string[];
  convertible?: boolean;
  flops?: number;
}

export interface VerifyReport extends Report {
  verified: boolean;
  not_verified_because?: string;
  max_error: number | null;
  samples: number;
  synthetic_inputs: boolean;
  coverage?: { weights: number; tested: number; untested: string[] };
}

export interface ConvertReport extends InspectReport, VerifyReport {
  download_bytes: number;
  gzip_bytes: number;
  written: { nodes: number; weights: number; shards: number; json_bytes: number; weight_bytes: number };
}

export interface CheckReport extends Report {
  models: { path: string; ok: boolean; problems: number; kind?: 'graph' | 'layers'; bytes?: number; backends?: Backend[] }[];
}

/** Thrown wherever the command would exit with a status other than 0. */
export class Tf2jsError extends Error {
  report: Report & { error: Diagnostic };
  exitStatus: number;
}

/** Converts a model. The result may be NOT VERIFIED: test `verified`, or set `requireVerify`. */
export function convert(model: Path, outDir: Path, options?: ConvertOptions): Promise<ConvertReport>;
/** Validates converted models and their shards. */
export function check(paths: Path | Path[], options?: CheckOptions): Promise<CheckReport>;
/** Compares a converted model with its source. */
export function verify(model: Path, converted: Path, options?: VerifyOptions): Promise<VerifyReport>;
/** Describes a model, and says whether it converts. */
export function inspect(model: Path, options?: InspectOptions): Promise<InspectReport>;
