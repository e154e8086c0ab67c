#!/usr/bin/env node
// The tf2js command. The program runs in a worker, so that this thread can hear signals.
import os from 'node:os';
import tty from 'node:tty';
import { Worker } from 'node:worker_threads';

const SYSTEM_FAILED = 4, SIGNAL_GRACE_MILLISECONDS = 2000;

/** The number of a signal for the program to raise, so that it removes its unpublished files. */
const pendingSignal = new Int32Array(new SharedArrayBuffer(4));
const worker = new Worker(new URL('cli_worker.mjs', import.meta.url), {
  workerData: { words: process.argv.slice(2), isTerminal: tty.isatty(2), pendingSignal },
});

/** @param {string} message */
function fail(message) {
  process.stderr.write(`tf2js: ${message}\n`);
  process.exitCode = SYSTEM_FAILED;
}

/** @param {NodeJS.Signals} name */
function endBySignal(name) {
  const die = () => process.kill(process.pid, name);
  Atomics.store(pendingSignal, 0, os.constants.signals[name]);
  worker.once('exit', die);
  setTimeout(die, SIGNAL_GRACE_MILLISECONDS).unref();
}

for (const name of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) process.once(name, endBySignal);
worker.on('message', ({ fd, bytes }) => (fd === 1 ? process.stdout : process.stderr).write(bytes));
worker.on('error', error => fail(`the WebAssembly program failed, which is a bug in tf2js: ${error.stack}`));
worker.on('exit', status => { process.exitCode ||= status; });
// A reader that has gone wanted no more. A full disk fails.
process.stdout.on('error', error => error.code !== 'EPIPE' && !process.exitCode && fail(`standard output: ${error.message}`));
process.stderr.on('error', () => {});
