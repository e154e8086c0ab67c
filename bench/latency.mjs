// What the benchmarks of running models share: the networks, and timing two runtimes in turn.
import fs from 'node:fs';
import path from 'node:path';
import tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import { readJson } from '../tests/cli/tool.mjs';
import { mismatch, readTensor } from '../tests/tfjs/tensors.mjs';
import { convertArgs, median, timed, work } from './measure.mjs';

export const NETWORKS = ['audio_stft', 'bert_base', 'bert_small', 'bilstm', 'convnext_tiny', 'densenet121', 'efficientnet_b0',
  'gru', 'mobilenet_v2', 'mobilenet_v3_small', 'resnet50', 'ssd', 'unet'];
const TOLERANCE = 5e-4;

export const geometricMean = values => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

function firstSample(file) {
  const { dtype, shape, values } = readTensor(file);
  return { dtype, shape: [1, ...shape.slice(1)], values: values.slice(0, values.length / shape[0]) };
}

export const feedsOf = model => Object.fromEntries(model.inputs.map(([name, file]) => [name, firstSample(file)]));

/** Converts with `program` into work/FOLDER, and gives FOLDER. */
export function convertInto(folder, program, model, ...options) {
  timed(program, convertArgs(model, path.join(work, folder), '--no-verify', ...options));
  return folder;
}

/** The first sample of each input, as typed arrays. */
export function arraysOf(model) {
  return Object.fromEntries(Object.entries(feedsOf(model)).map(([name, { dtype, shape, values }]) =>
    [name, { shape, data: (dtype === 'float32' ? Float32Array : Int32Array).from(values) }]));
}

/** Gives `runner` back once its predict(), which gives [{shape, data}], has matched TensorFlow. */
export async function checked(model, runner) {
  for (const [i, { shape, data }] of (await runner.predict()).entries()) {
    const want = firstSample(model.outputs[i][1]);
    const why = mismatch({ dtype: want.dtype, shape: shape ?? want.shape, values: Array.from(data) }, want, TOLERANCE);
    if (why) throw new Error(`${model.name}: ${why}`);
  }
  return runner;
}

/** Loads work/FOLDER on TF.js's wasm back end, and gives {predict, dispose}. */
export async function inTfjsWasm(model, folder) {
  await tf.setBackend('wasm');
  const json = readJson(work, folder, 'model.json');
  const shards = json.weightsManifest.flatMap(group => group.paths).map(name => fs.readFileSync(path.join(work, folder, name)));
  const weightSpecs = json.weightsManifest.flatMap(group => group.weights);
  const graph = await tf.loadGraphModel(tf.io.fromMemory({ ...json, weightSpecs, weightData: new Uint8Array(Buffer.concat(shards)).buffer }));
  const arrays = Object.entries(arraysOf(model));
  let call = 'execute';
  const predict = async () => {
    const inputs = Object.fromEntries(arrays.map(([name, { data, shape }]) => [name, tf.tensor(data, shape)]));
    const outputs = [await graph[call](inputs, model.outputs.map(([name]) => name))].flat();
    const results = outputs.map(tensor => ({ shape: tensor.shape, data: tensor.dataSync() }));
    tf.dispose([inputs, outputs]);
    return results;
  };
  await predict().catch(() => { call = 'executeAsync'; });
  return checked(model, { predict, dispose: () => graph.dispose() });
}

/** Times the runners in turn for some seconds, then disposes of them. Gives each one's median ms, and its gain over the last. */
export async function raceInTurn(runners, seconds = 2 * runners.length) {
  const rounds = [], end = performance.now() + 1000 * seconds;
  while (rounds.length < 8 || performance.now() < end) {
    const round = [];
    for (const { predict } of runners) {
      const start = performance.now();
      await predict();
      round.push(performance.now() - start);
    }
    rounds.push(round);
  }
  const warm = rounds.slice(rounds.length >> 2);
  for (const runner of runners) await runner.dispose();
  return runners.map((_, i) => ({ ms: median(warm.map(round => round[i])), gain: median(warm.map(round => round.at(-1) / round[i])) }));
}
