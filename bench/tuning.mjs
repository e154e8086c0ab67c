// What tuning gains in stock TF.js over an earlier release, and the rates that its cost model goes by.
import fs from 'node:fs';
import path from 'node:path';
import tf from '@tensorflow/tfjs';
import { writeGraph } from '../tests/cli/graph_text.mjs';
import { program } from '../tests/cli/tool.mjs';
import { Runtimes } from '../tests/tfjs/runtimes.mjs';
import { NETWORKS, convertInto, feedsOf, geometricMean, inTfjsWasm, raceInTurn } from './latency.mjs';
import { atLeast, figure, findModels, median, row, table, work } from './measure.mjs';

const LEAST_GAINS = { gru: 2.5, bilstm: 2.5, unet: 1.4 };
const NO_LOSS = 0.95;
const LARGEST_ON_WEBGL = 25e6; // SwiftShader takes half a minute for each run of a larger model

export async function tuned() {
  table('TF.js on wasm, against an earlier release', 'Model', 'Then, ms', 'Gain by default', 'Gain with --optimize-for wasm');
  if (!process.env.RELEASE) return console.log('skipped: it needs RELEASE');
  const gains = [];
  for (const model of findModels(...NETWORKS)) {
    const [plain, fast, then] = await raceInTurn([
      await inTfjsWasm(model, convertInto('plain', program, model)),
      await inTfjsWasm(model, convertInto('fast', program, model, '--optimize-for=wasm')),
      await inTfjsWasm(model, convertInto('then', process.env.RELEASE, model)),
    ]);
    gains.push([plain.gain, fast.gain]);
    row(model.name, figure(then.ms), atLeast(plain.gain, NO_LOSS), atLeast(fast.gain, LEAST_GAINS[model.name] ?? NO_LOSS));
  }
  row('Geometric mean', '', figure(geometricMean(gains.map(pair => pair[0]))), atLeast(geometricMean(gains.map(pair => pair[1])), 1.35));
}

export async function tunedWebgl() {
  table('TF.js on webgl, against an earlier release', 'Model', 'Then, ms', 'Gain by default', 'Gain with --optimize-for gpu');
  if (!process.env.RELEASE) return console.log('skipped: it needs RELEASE');
  const runtimes = await Runtimes.start(work, 600);
  for (const model of findModels(...NETWORKS).filter(({ file }) => fs.statSync(file).size < LARGEST_ON_WEBGL)) {
    const folders = [convertInto('then', process.env.RELEASE, model), convertInto('plain', program, model),
      convertInto('fast', program, model, '--optimize-for=gpu')];
    const times = folders.map(() => []);
    for (let turn = 0; turn < 2; turn++) {
      for (const [i, folder] of folders.entries()) {
        times[i].push(...(await runtimes.predict(folder, { backend: 'webgl', feeds: feedsOf(model), runs: 4 })).milliseconds.slice(1));
      }
    }
    const [then, plain, fast] = times.map(median);
    row(model.name, figure(then), atLeast(then / plain, 0.9), figure(then / fast));
  }
  await runtimes.stop();
}

/** For each row of rates.def but NODE: [the units of work, a function that does them]. */
function probes() {
  const random = (...shape) => tf.randomUniform(shape, 0.1, 2);
  const [x, y, narrow] = [random(1, 32, 32, 128), random(1, 32, 32, 128), random(16384, 1)];
  const [rows, weights, filter] = [random(1024, 128), random(128, 128), random(3, 3, 128, 1)];
  const [batch, column, ids] = [random(4, 64, 64), random(1, 1024), tf.range(0, 1024, 1, 'int32')];
  const [points, signed] = [ids.reshape([-1, 1]), tf.sub(x, y)];
  return {
    VECTOR_LOOP: [x.size, () => tf.mul(x, y)],
    SIGMOID: [x.size, () => tf.sigmoid(x)],
    PLAIN_LOOP: [x.size, () => tf.rsqrt(x)],
    PLAIN_BINARY: [x.size, () => tf.maximum(x, y)],
    LEAKY_RELU: [x.size, () => tf.leakyRelu(signed)],
    ERF: [x.size, () => tf.erf(x)],
    TRANSCENDENTAL: [x.size, () => tf.tanh(x)],
    COPY: [2 * x.size, () => tf.concat([x, y])],
    GATHER_ND: [x.size, () => tf.gatherND(rows, points)],
    TRANSPOSE: [x.size, () => tf.transpose(x, [0, 2, 3, 1])],
    INDEXED_COPY: [x.size, () => tf.gather(rows, ids)],
    REDUCE: [x.size, () => tf.mean(x, -1)],
    RUN: [2 * narrow.size, () => tf.concat([narrow, narrow], 1)],
    PACK: [rows.size, () => tf.matMul(column, tf.neg(rows))],
    GEMM: [rows.size * 128, () => tf.matMul(rows, weights)],
    DEPTHWISE: [x.size * 9, () => tf.depthwiseConv2d(x, filter, 1, 'same')],
    POOL: [x.size, () => tf.avgPool(x, 32, 1, 'valid')],
    PLAIN_PRODUCT: [batch.size * 64, () => tf.matMul(batch, batch)],
  };
}

/** A chain of nodes that have next to nothing to compute. */
function interpreterProbe() {
  const nodes = 1000;
  const file = writeGraph(work, g => {
    let x = g.input('x', [4]);
    for (let i = 1; i < nodes; i++) x = g.op('Mul', [x, 'x']);
    g.op('Neg', [x], { name: 'y' });
  });
  const folder = convertInto('chain', program, { file, outputs: [['y']] });
  const json = JSON.parse(fs.readFileSync(path.join(work, folder, 'model.json'), 'utf8'));
  const [graph, x] = [tf.loadGraphModelSync(tf.io.fromMemorySync({ ...json, weightSpecs: [], weightData: new ArrayBuffer(0) })), tf.ones([4])];
  return [nodes, () => graph.execute(x)];
}

function nanoseconds([units, run]) {
  const times = [], end = performance.now() + 400;
  while (times.length < 5 || performance.now() < end) {
    const start = performance.now();
    tf.tidy(() => { run(); });
    times.push(performance.now() - start);
  }
  return median(times) * 1e6 / units;
}

export async function rates() {
  table('Nanoseconds for a unit of work: measured (in rates.def)', 'Rate', 'cpu', 'wasm');
  const listed = [...fs.readFileSync('src/targets/tfjs/tuning/rates.def', 'utf8').matchAll(/^RATE\((\w+), ([\d.]+), ([\d.]+)\)/gm)];
  const columns = [];
  for (const backend of ['cpu', 'wasm']) {
    await tf.setBackend(backend);
    const byName = { NODE: interpreterProbe(), ...probes() };
    columns.push(listed.map(([, name]) => nanoseconds(byName[name])));
  }
  listed.forEach(([, name, ...given], i) => row(name, ...columns.map((column, k) => `${figure(column[i])} (${given[k]})`)));
}
