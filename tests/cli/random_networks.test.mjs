// Random networks must keep their results through every pass, and give them in real TF.js.
// For a longer search: SEEDS=5000 BACKENDS=cpu,wasm,webgl node --test tests/cli/random_networks.test.mjs
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { Runtimes } from '../tfjs/runtimes.mjs';
import { mismatch, readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { randomNetwork } from './random_network.mjs';
import { attempt, scratch, tf2js } from './tool.mjs';

const SEEDS = Number(process.env.SEEDS ?? 150);
const BACKENDS = (process.env.BACKENDS ?? 'cpu,wasm').split(',');

async function faultOf(seed, folder, runtimes) {
  const { text, x, outputs } = randomNetwork(seed);
  const [model, input, out] = ['model.pbtxt', 'x.npy', `out${seed}`].map(name => path.join(folder, name));
  fs.writeFileSync(model, text);
  writeTensor(input, x);
  const files = outputs.map(name => path.join(folder, `${name}.npy`));
  tf2js('run', model, `--feed=x=${input}`, ...outputs.map((name, i) => `--fetch=${name}=${files[i]}`));

  const run = attempt(['convert', model, out, `--outputs=${outputs}`, '--check-passes', '--backends=cpu,wasm,webgl']);
  if (run.status !== 0 || run.stderr.includes('magnifies')) return run.stderr;
  for (const backend of BACKENDS) {
    const got = await runtimes.predict(`out${seed}`, { backend, feeds: { x }, fetches: outputs });
    const tolerance = backend === 'webgl' ? 2e-3 : 2e-4;
    const why = files.map((file, i) => mismatch(got.outputs[i], readTensor(file), tolerance)).find(Boolean);
    if (why) return `${backend}: ${why}`;
  }
  return null;
}

test(`${SEEDS} random networks keep their results`, async t => {
  const folder = scratch(t);
  const runtimes = await Runtimes.start(folder);
  t.after(() => runtimes.stop());
  const faults = [];
  for (let seed = 0; seed < SEEDS; seed++) {
    const fault = await faultOf(seed, folder, runtimes).catch(error => error.message);
    if (fault !== null) faults.push(`seed ${seed}: ${fault}`);
  }
  assert.deepEqual(faults, []);
});
