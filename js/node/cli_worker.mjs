// Runs the program's main() for cli.mjs.
import { parentPort, workerData } from 'node:worker_threads';
import { newInstance } from './instance.mjs';
import { withSlashes } from './system.mjs';

/** @type {{ words: string[], isTerminal: boolean, pendingSignal: Int32Array }} */
const { words, isTerminal, pendingSignal } = workerData;
const wasm = await newInstance(isTerminal);

// Node's own streams know about consoles and about pipes that would block.
const { write } = wasm.FS;
wasm.FS.write = (/** @type {any} */ stream, /** @type {Int8Array} */ heap, /** @type {number} */ start,
  /** @type {number} */ size, /** @type {unknown[]} */ ...rest) => {
  if (stream.fd > 2) return write(stream, heap, start, size, ...rest);
  parentPort?.postMessage({ fd: stream.fd, bytes: new Uint8Array(heap.buffer, start, size).slice() });
  return size;
};

wasm.host.poll = () => {
  const signal = Atomics.exchange(pendingSignal, 0, 0);
  if (signal) wasm._raise(signal);
};

// Only a value for --set can be text that is no path and has a backslash in it.
const isText = (/** @type {number} */ i) => words[i - 1] === '--set' || words[i].startsWith('--set=');
process.exitCode = wasm.callMain(words.map((word, i) => (isText(i) ? word : withSlashes(word))));
