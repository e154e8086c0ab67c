// Makes an instance of tf2js that works on this machine's files.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import v8 from 'node:v8';
import vm from 'node:vm';
import { scanHdf5 } from '../lib/hdf5.mjs';
import instantiate from '../lib/tf2js-node.mjs';
import { attachSystem, withSlashes } from './system.mjs';

/** @type {WebAssembly.Module | undefined} */
let scanner;

/** @type {import('../lib/module.mjs').Host['scanHdf5']} */
function scanInTime(image, mostDecoded, seconds) {
  scanner ??= new WebAssembly.Module(fs.readFileSync(new URL('../lib/hdf5.wasm', import.meta.url)));
  // The native limit is on processor time. This one is on the clock, so it allows for a busy machine.
  const timeout = 4 * seconds * 1000;
  return scanHdf5(scanner, image, mostDecoded, work => vm.runInNewContext('work()', { work }, { timeout }));
}

export async function newInstance(isTerminal = false) {
  // Later versions have both as defaults. With a smaller budget, V8 optimizes code that hardly runs.
  if (process.version.startsWith('v20.')) v8.setFlagsFromString('--experimental-wasm-relaxed-simd --wasm-tiering-budget=13000000');
  const wasm = await instantiate({
    host: { createSha256: () => createHash('sha256'), scanHdf5: scanInTime, poll() {} },
    preRun: [(/** @type {import('../lib/module.mjs').Instance} */ { ENV }) =>
      Object.assign(ENV, process.env, { TMPDIR: withSlashes(os.tmpdir()) })],
  });
  attachSystem(wasm, isTerminal);
  return wasm;
}
