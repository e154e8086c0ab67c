#!/usr/bin/env node
// The tf2js command, which runs the program's own main().
import os from 'node:os';
import tty from 'node:tty';
import vm from 'node:vm';
import { newInstance } from './instance.mjs';
import { withSlashes } from './system.mjs';

const SYSTEM_FAILED = 4;

/** @param {string} message */
function fail(message) {
  process.stderr.write(`tf2js: ${message}\n`);
  process.exitCode = SYSTEM_FAILED;
}

/** Node's own streams know about consoles, and about pipes that would block. @param {any} FS */
function useNodeStreams(FS) {
  const { write } = FS;
  /** @param {{ fd: number }} stream @param {Int8Array} heap @param {number} start @param {number} size @param {unknown[]} rest */
  FS.write = (stream, heap, start, size, ...rest) => {
    if (stream.fd > 2) return write(stream, heap, start, size, ...rest);
    (stream.fd === 1 ? process.stdout : process.stderr).write(new Uint8Array(heap.buffer, start, size).slice());
    return size;
  };
  // A reader that has gone wanted no more. A full disk fails.
  process.stdout.on('error', error => error.code !== 'EPIPE' && !process.exitCode && fail(`standard output: ${error.message}`));
  process.stderr.on('error', () => {});
}

/** Only a value for --set can have a backslash in it and be no path. @param {string[]} words */
const withPortablePaths = words =>
  words.map((word, i) => (words[i - 1] === '--set' || word.startsWith('--set=') ? word : withSlashes(word)));

const wasm = await newInstance(tty.isatty(2));
const main = () => wasm.callMain(withPortablePaths(process.argv.slice(2)));
/** The program's handler removes its unpublished files, and then ends the instance. */
function interrupt() {
  try {
    wasm._raise(os.constants.signals.SIGINT);
  } catch {
    // That ending is an exception.
  }
}

useNodeStreams(wasm.FS);
try {
  // No JavaScript handler could run before main() returns, but V8 can break in.
  process.exitCode = vm.runInNewContext('main()', { main }, { breakOnSigint: true, displayErrors: false });
} catch (/** @type {any} */ error) {
  interrupt();
  if (error.code === 'ERR_SCRIPT_EXECUTION_INTERRUPTED') process.kill(process.pid, 'SIGINT');
  else fail(`the WebAssembly program failed, which is a bug in tf2js: ${error.stack}`);
}
