// The package's API. index.d.mts describes it. Each call has a worker and an instance of its own.
/** @import * as api from './index.d.mts' */
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { withSlashes } from './system.mjs';

/** These take one list with commas. A list for any other option repeats it. */
const COMMA_LISTS = ['outputs', 'inputs', 'tags', 'backends', 'image-range', 'image-mean', 'image-std'];

export class Tf2jsError extends Error {
  name = 'Tf2jsError';

  /** @param {api.Report & { error: api.Diagnostic }} report */
  constructor(report) {
    const errors = [...report.diagnostics.filter(({ severity }) => severity === 'error'), report.error];
    super(errors.map(({ place, message, remedy }) => [[place, message].filter(Boolean).join(': '), remedy])
      .flat().filter(Boolean).join('\n'));
    this.report = report;
    this.exitStatus = report.exit_status;
  }
}

/** @param {unknown} path */
function pathOf(path) {
  if (path instanceof URL) return withSlashes(fileURLToPath(path));
  if (typeof path !== 'string') throw new TypeError(`a path must be a string or a file URL, not ${typeof path}`);
  return withSlashes(path);
}

/**
 * @param {string} name @param {unknown} value
 * @returns {(string | null)[]} one item for each time that the flag would be given
 */
function valuesOf(name, value) {
  const text = (/** @type {unknown} */ item) => (item instanceof URL ? pathOf(item) : name === 'set' ? `${item}` : withSlashes(`${item}`));
  if (value === undefined || value === null || value === false) return [];
  if (value === true) return [null];
  if (Array.isArray(value)) return COMMA_LISTS.includes(name) ? [value.join(',')] : value.map(text);
  if (typeof value !== 'object' || value instanceof URL) return [text(value)];
  return Object.entries(value).map(([key, item]) => `${key}=${text(item)}`);
}

/**
 * @param {import('../lib/job.mjs').Request['command']} command
 * @param {unknown[]} paths
 * @param {api.CommonOptions} options
 * @returns {Promise<any>}
 */
async function run(command, paths, { signal, onProgress, ...flags } = {}) {
  const options = Object.entries(flags).flatMap(([key, value]) => {
    const name = key.replace(/[A-Z]/g, letter => `-${letter.toLowerCase()}`);
    return valuesOf(name, value).map(text => [name, text]);
  });
  signal?.throwIfAborted();
  const cancelled = new Int32Array(new SharedArrayBuffer(4)), cancel = () => Atomics.store(cancelled, 0, 1);
  const worker = new Worker(new URL('api_worker.mjs', import.meta.url), {
    workerData: { request: { command, operands: paths.map(pathOf), options }, cancelled },
    execArgv: [], // the host's own, such as --input-type, may not suit a worker
  });
  signal?.addEventListener('abort', cancel);
  const report = await new Promise((resolve, reject) => {
    worker.on('message', message => (message.report ? resolve(message.report) : onProgress?.(message.progress)));
    worker.on('error', reject);
  }).finally(() => signal?.removeEventListener('abort', cancel));
  if (report.ok) return report;
  signal?.throwIfAborted();
  throw new Tf2jsError(report);
}

/** @type {typeof api.convert} */
export const convert = (model, outDir, options) => run('convert', [model, outDir], options);
/** @type {typeof api.check} */
export const check = (paths, options) => run('check', [paths].flat(), options);
/** @type {typeof api.verify} */
export const verify = (model, converted, options) => run('verify', [model, converted], options);
/** @type {typeof api.inspect} */
export const inspect = (model, options) => run('inspect', [model], options);
