// The executors, the sample pipeline, and how the program scales.
import fs from 'node:fs';
import path from 'node:path';
import { writeGraph } from '../tests/cli/graph_text.mjs';
import { program, tf2js, tf2jsJson } from '../tests/cli/tool.mjs';
import { writeTensor } from '../tests/tfjs/tensors.mjs';
import { atMost, convertArgs, figure, findModels, median, medianSecondsInTurn, peakMiB, row, table, timed, work } from './measure.mjs';

const RUNS = 15;
const IMAGE = 'testdata/demo/images/circle/00.png';
const SIDE = 160;

function tensorflowMs(model) {
  try {
    return Number(timed(process.env.PYTHON ?? 'python3', ['bench/tensorflow_latency.py', model.folder, '2', String(RUNS)]).stdout);
  } catch {
    return null;
  }
}

export function latency() {
  table('Warm ms for a batch of 2, on 2 threads', 'Model', 'TensorFlow', 'tf2js run', 'Ratio');
  for (const model of findModels('mobilenet_v2', 'efficientnet_b0', 'resnet50', 'bert_base')) {
    const out = path.join(work, 'out');
    tf2js(...convertArgs(model, out, '--no-verify'));
    const ours = tf2jsJson('run', out, '--threads=2', `--repeat=${RUNS}`, ...model.inputs.map(([name, file]) => `--feed=${name}=${file}`)).median_ms;
    const theirs = tensorflowMs(model);
    row(model.name, theirs ? figure(theirs) : 'not installed', figure(ours), theirs ? atMost(ours / theirs, 1.3) : '');
  }
}

/** Layers of five nodes, two of which are weights, and which the passes fuse into one. */
function writeChain(nodes) {
  return writeGraph(work, g => {
    let x = g.input('x', [-1, 2]);
    for (let i = 1; i <= nodes / 5; i++) {
      const product = g.op('MatMul', [x, g.constant([0, 1, 1, 1 / i ** 2], [2, 2])]);
      x = g.op('Relu', [g.op('BiasAdd', [product, g.constant([1 / i, 0])])]);
    }
  }, `chain${nodes}.pbtxt`);
}

/** Each input has an output of its own. */
function writeWide(count) {
  const names = Array.from({ length: count }, (_, i) => `y${i}`);
  const model = writeGraph(work, g => names.forEach((name, i) => g.op('Relu', [g.input(`x${i}`, [-1, 2])], { name })), `wide${count}.pbtxt`);
  return [model, `--outputs=${names}`];
}

export function scale() {
  table('A verified conversion of ten times the size', 'Size', 'Seconds', 'Ratio', 'Peak MiB', 'Ratio');
  const out = path.join(work, 'out');
  const pairs = {
    '20,000 and 200,000 nodes': [20_000, 200_000].map(nodes => [writeChain(nodes)]),
    '800 and 8,000 inputs and outputs': [800, 8000].map(writeWide),
  };
  for (const [sizes, pair] of Object.entries(pairs)) {
    const commands = pair.map(([model, ...options]) => ['convert', model, out, '--require-verify', ...options]);
    const seconds = medianSecondsInTurn(9, commands.map(args => [program, args]), out);
    const memory = commands.map(args => peakMiB(program, args, out));
    row(sizes, seconds.map(figure).join(', '), atMost(seconds[1] / seconds[0], 12), memory.map(figure).join(', '), atMost(memory[1] / memory[0], 12));
  }
}

function writeImages(count) {
  const folder = path.join(work, `images${count}`);
  fs.mkdirSync(folder);
  for (let i = 0; i < count; i++) fs.copyFileSync(IMAGE, path.join(folder, `${i}.png`));
  return `--data=${folder}`;
}

function writeImageModel(layers) {
  return writeGraph(work, g => {
    let x = g.input('image', [-1, SIDE, SIDE, 3]);
    for (let i = 0; i < layers; i++) x = g.op(i % 2 ? 'Tanh' : 'Sigmoid', [x]);
    g.op('Slice', [x, g.ints([0, 0, 0, 0]), g.ints([-1, 1, 1, 3])]);
  }, `layers${layers}.pbtxt`);
}

/** Loading alone is a model that does nothing. Computing alone repeats one batch that is in memory. */
export function pipeline() {
  table('One computing thread over images', 'Loading s', 'Computing s', 'Both s', 'Both / the larger', 'Peak MiB for 1,000 and 10,000');
  const [few, many] = [1000, 10_000].map(writeImages);
  const batch = path.join(work, 'batch.npy');
  writeTensor(batch, { dtype: 'float32', shape: [8, SIDE, SIDE, 3], values: Array(8 * SIDE * SIDE * 3).fill(0.5) });
  const over = (layers, data) => ['run', writeImageModel(layers), data, '--threads=1'];
  const repeating = layers => ['run', writeImageModel(layers), `--feed=image=${batch}`, '--threads=1', `--repeat=${10_000 / 8}`];
  const seconds = args => timed(program, args).seconds;
  const layers = Math.max(1, Math.round(8 * seconds(over(0, many)) / seconds(repeating(8))));
  // The three take turns, since a machine's speed drifts by more than the target allows.
  const rounds = Array.from({ length: 5 }, () => [over(0, many), repeating(layers), over(layers, many)].map(seconds));
  const ratio = median(rounds.map(([loading, computing, both]) => both / Math.max(loading, computing)));
  row(...[0, 1, 2].map(i => figure(median(rounds.map(round => round[i])))), atMost(ratio, 1.15),
    [few, many].map(data => figure(peakMiB(program, over(layers, data)))).join(', '));
}

export function gl() {
  for (const model of findModels('mobilenet_v2')) console.log(`\n${timed('node', ['bench/gl.mjs', model.file]).stdout}`);
}
