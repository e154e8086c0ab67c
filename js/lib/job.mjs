// Runs one command of libtf2js in a WebAssembly instance. See include/tf2js.h.
/** @import { Instance } from './module.mjs' */

/**
 * @typedef {object} Request
 * @property {'convert' | 'check' | 'verify' | 'inspect'} command
 * @property {string[]} operands
 * @property {[string, string | null][]} options names as on the command line; null for a switch
 *
 * @typedef {object} Listeners
 * @property {(name: string, value: string | null, isSwitch: boolean) => string} spell an option in a message
 * @property {(task: string, done: number, total: number) => void} progress
 * @property {() => boolean} [isCancelled]
 */

const PROGRESS_MILLISECONDS = 50;

/** Unwinds the C stack, since the library cannot return once memory has run out. */
class OutOfMemory extends Error {}

/**
 * Lists the names of the options that take no value.
 * @param {Instance} wasm
 */
export function switchesOf(wasm) {
  const names = new Set();
  for (let i = 0, option; (option = wasm._tf2js_option_at(i) >>> 2); i++) {
    if (!wasm.HEAPU32[option + 1]) names.add(wasm.UTF8ToString(wasm.HEAPU32[option]));
  }
  return names;
}

/** @param {Instance} wasm @param {number} job @param {Listeners} listeners */
function listen(wasm, job, { spell, progress, isCancelled }) {
  const switches = switchesOf(wasm);
  const text = (/** @type {number} */ pointer) => wasm.UTF8ToString(pointer >>> 0);
  let lastProgress = -Infinity;
  wasm._tf2js_on_spelling(job, wasm.addFunction((_, name, value) =>
    wasm.stringToNewUTF8(spell(text(name), value ? text(value) : null, switches.has(text(name)))), 'iiii'), 0);
  wasm._tf2js_on_progress(job, wasm.addFunction((_, task, done, total) => {
    if (performance.now() < lastProgress + PROGRESS_MILLISECONDS) return;
    lastProgress = performance.now();
    progress(text(task), Number(done), Number(total));
  }, 'viijj'), 0);
  wasm._tf2js_on_out_of_memory(wasm.addFunction(() => { throw new OutOfMemory(); }, 'vi'));
  wasm.host.poll = () => isCancelled?.() && wasm._tf2js_cancel(job);
}

/** @param {Instance} wasm @param {number} job @param {Request} request */
function call(wasm, job, { command, operands }) {
  const strings = operands.map(wasm.stringToNewUTF8);
  if (command !== 'check') return wasm[`_tf2js_${command}`](job, ...strings);
  const list = wasm._malloc(4 * strings.length + 1);
  wasm.HEAPU32.set(strings, list >>> 2);
  return wasm._tf2js_check(job, list, strings.length);
}

/**
 * Gives the report, on failure too.
 * @param {Instance} wasm @param {Request} request @param {Listeners} listeners
 */
export function runJob(wasm, request, listeners) {
  const job = wasm._tf2js_new(), report = wasm._malloc(4);
  for (const [name, value] of request.options) {
    wasm._tf2js_set(job, wasm.stringToNewUTF8(name), value === null ? 0 : wasm.stringToNewUTF8(value));
  }
  listen(wasm, job, listeners);
  try {
    call(wasm, job, request);
    return JSON.parse(wasm.UTF8ToString(wasm._tf2js_report(job) >>> 0));
  } catch (error) {
    wasm._tf2js_abandon(job);
    if (!(error instanceof OutOfMemory)) throw error;
    wasm._tf2js_out_of_memory(job, report);
    return JSON.parse(wasm.UTF8ToString(wasm.HEAPU32[report >>> 2]));
  }
}
