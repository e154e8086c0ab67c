// Damages converted models in one place each. verify must fail for every mutant that computes
// something else on some input, though it is never shown that input.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { seeded } from './models.mjs';
import { randomNetwork } from './random_network.mjs';
import { attempt, readJson, scratch, tf2jsJson } from './tool.mjs';

const NETWORKS = 24, MUTANTS_EACH = 5, LEAST_MUTANTS = 60;
// Far beyond the synthetic inputs, so that this wakes ReLUs and reaches clamps that they do not.
const INPUT_SCALE = 40;
const OTHER_OP = { Relu: 'Relu6', Relu6: 'Relu', Tanh: 'Sigmoid', Sigmoid: 'Tanh', AddV2: 'Sub', Mul: 'AddV2', MaxPool: 'AvgPool', Maximum: 'Minimum' };

/** Writes a copy of the model with one weight scaled or one op swapped, and says which. */
function mutate(from, to, random) {
  const pick = items => items[Math.floor(random() * items.length)];
  const json = readJson(from, 'model.json');
  const [{ paths, weights }] = json.weightsManifest;
  const bytes = Buffer.concat(paths.map(file => fs.readFileSync(path.join(from, file))));
  const sizeOf = weight => 4 * weight.shape.reduce((a, b) => a * b, 1);
  const node = pick(json.modelTopology.node.filter(({ op }) => OTHER_OP[op]));
  const weight = pick(weights.filter(({ dtype }) => dtype === 'float32'));
  const swaps = node && (!weight || random() < 0.4);
  if (swaps) node.op = OTHER_OP[node.op];
  const start = weights.slice(0, weights.indexOf(weight)).reduce((sum, each) => sum + sizeOf(each), 0);
  for (let at = start; !swaps && weight && at < start + sizeOf(weight); at += 4) {
    bytes.writeFloatLE(bytes.readFloatLE(at) * (0.5 + random()), at);
  }
  delete json.tf2js;
  json.weightsManifest = [{ paths: ['weights.bin'], weights }];
  fs.mkdirSync(to, { recursive: true });
  fs.writeFileSync(path.join(to, 'weights.bin'), bytes);
  fs.writeFileSync(path.join(to, 'model.json'), JSON.stringify(json));
  return swaps ? `${node.name} as ${node.op}` : weight?.name;
}

/** Gives the values of all the outputs, or nothing if the model does not run. */
function outputsOf(model, folder, names) {
  const files = names.map((_, i) => path.join(folder, `${i}.npy`));
  const run = attempt(['run', model, `--feed=x=${path.join(folder, 'x.npy')}`, ...names.map((name, i) => `--fetch=${name}=${files[i]}`)]);
  return run.status === 0 ? files.map(file => readTensor(file).values) : [];
}

function differClearly(got, wanted) {
  const peak = Math.max(...wanted.map(Math.abs));
  return wanted.some((value, i) => Math.abs(got[i] - value) > 0.01 * peak);
}

test('verify misses no mutant of seeded random networks', t => {
  const folder = scratch(t);
  const [source, whole, mutant] = ['model.pbtxt', 'whole', 'mutant'].map(name => path.join(folder, name));
  const missed = [];
  let caught = 0;
  for (let seed = 0; seed < NETWORKS; seed++) {
    const { text, x, outputs } = randomNetwork(seed);
    const chosen = `--outputs=${outputs}`, random = seeded(seed);
    fs.writeFileSync(source, text);
    writeTensor(path.join(folder, 'x.npy'), { ...x, values: x.values.map(value => value * INPUT_SCALE) });
    if (!tf2jsJson('convert', source, whole, chosen).verified) continue;
    const wanted = outputsOf(whole, folder, outputs);
    for (let i = 0; i < MUTANTS_EACH; i++) {
      const change = mutate(whole, mutant, random);
      if (!outputsOf(mutant, folder, outputs).some((got, k) => differClearly(got, wanted[k]))) continue;
      if (attempt(['verify', source, mutant, chosen]).status === 1) caught++;
      else missed.push(`network ${seed}: ${change}`);
    }
  }
  assert.deepEqual(missed, []);
  assert.ok(caught >= LEAST_MUTANTS, `only ${caught} mutants changed the outputs`);
});
