// --quantize, and the gates on its error.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { Runtimes } from '../tfjs/runtimes.mjs';
import { fromCase, readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { writeGraph } from './graph_text.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const DEMO = 'testdata/demo/shapes.pb';
const RECURRENT = 'testdata/cases/keras/recurrent_keras3.keras';
const wave = (count, scale = () => 1) => Array.from({ length: count }, (_, i) => Math.sin(i * i + 1) * scale(i));
const entries = out => readJson(out, 'model.json').weightsManifest.flatMap(group => group.weights);
const storedAs = out => entries(out).flatMap(entry => entry.quantization?.dtype ?? []);

function errorOf(got, want) {
  const largest = numbers => Math.max(...numbers.map(Math.abs));
  return largest(want.values.map((value, i) => got.values[i] - value)) / largest(want.values);
}

async function inTfjs(t, out, feeds) {
  const runtimes = await Runtimes.start(path.dirname(out));
  t.after(() => runtimes.stop());
  return (await runtimes.predict(path.basename(out), { backend: 'cpu', feeds })).outputs;
}

function convertGraph(t, build, ...args) {
  const folder = scratch(t);
  const [model, out] = [writeGraph(folder, build), path.join(folder, 'out')];
  return { model, out, report: tf2jsJson('convert', model, out, ...args) };
}

for (const [type, share, budget] of [['float16', 0.52, 1e-3], ['uint16', 0.52, 1e-3], ['uint8', 0.27, 0.02]]) {
  test(`${type} weights load in TF.js and give about TensorFlow's numbers`, async t => {
    const out = path.join(scratch(t), 'out');
    const recorded = readJson('testdata/cases/training/demo.case.json');
    const report = tf2jsJson('convert', DEMO, out, `--quantize=${type}`);
    assert.deepEqual(storedAs(out), Array(4).fill(type));
    assert.ok(report.verified && report.written.weight_bytes < share * report.quantized.float32_bytes);
    const [got] = await inTfjs(t, out, { image: fromCase(recorded.inputs.image) });
    assert.ok(errorOf(got, fromCase(recorded.outputs.probabilities)) < budget);
  });
}

test('globs pick weights by their source names, and beat a bare type', t => {
  const out = path.join(scratch(t), 'out');
  tf2js('convert', DEMO, out, '--quantize=uint8:conv1/*,dense/kernel', '--quantize=float16');
  assert.deepEqual(storedAs(out).sort(), ['float16', 'float16', 'uint8', 'uint8']);
  expectExit(0, ['convert', DEMO, out, '--quantize=uint8:nothing*', '--no-verify'], /matches no weight/);
  expectExit(2, ['convert', DEMO, out, '--quantize=int4'], /float32, float16, uint16 or uint8/);
  expectExit(2, ['convert', DEMO, out, '--quantize=uint8', '--quantize=uint16'], /both/);
});

test('what would break is left alone', t => {
  for (const type of ['float16', 'uint8']) {
    const { out, report } = convertGraph(t, g => {
      const x = g.input('x', [8, 8]);
      const apply = (op, values) => g.op(op, [x, g.constant(values, [8, 8])]);
      apply('AddV2', ['-inf', ...wave(63)]);
      apply('AddV2', [-1e9, ...wave(63)]);
      apply('Greater', wave(64));
      apply('RealDiv', wave(64));
      g.op('Floor', [apply('Mul', wave(64, () => 9))]);
      apply('Sub', wave(64).map(value => Math.round(value * 5000)));
    }, `--quantize=${type}`, '--outputs=n2,n4,n6,n8,n11,n13');
    assert.deepEqual(storedAs(out), type === 'uint8' ? ['uint16'] : []);
    assert.ok(report.max_error < 1e-6);
  }
});

test('zero stays exact in TF.js', async t => {
  const values = wave(64, i => i % 3 * 0.37);
  const { out } = convertGraph(t, g => g.op('Mul', [g.input('x', [8, 8]), g.constant(values, [8, 8])]), '--quantize=uint8');
  const [got] = await inTfjs(t, out, { x: { dtype: 'float32', shape: [8, 8], values: Array(64).fill(1) } });
  assert.deepEqual(storedAs(out), ['uint8']);
  assert.deepEqual(got.values.filter((_, i) => i % 3 === 0), Array(22).fill(0));
});

function unevenChannels(g) {
  const gain = channel => 1.5 ** (channel - 8);
  const hidden = g.op('MatMul', [g.input('x', [-1, 16]), g.constant(wave(256, i => gain(i % 16)), [16, 16])]);
  const active = g.op('Relu', [g.op('BiasAdd', [hidden, g.constant(wave(16, gain))])]);
  g.op('MatMul', [active, g.constant(wave(128, i => 1 / gain(i >> 3)), [16, 8])], { name: 'y' });
}

test('uneven channels are evened out, at no cost in nodes', t => {
  const { report } = convertGraph(t, unevenChannels, '--quantize=uint8', '--check-passes');
  const plain = convertGraph(t, unevenChannels, '--quantize=uint8', '--disable-pass=even-channels').report;
  assert.ok(report.max_error < 0.02 && plain.max_error > 0.1, `${report.max_error} and ${plain.max_error}`);
  assert.equal(report.written.nodes, plain.written.nodes);
});

test('--max-error spends precision where it matters, and TF.js confirms the error', async t => {
  const { model, out, report } = convertGraph(t, g => {
    const x = g.input('x', [-1, 32]);
    const product = scale => g.op('MatMul', [x, g.constant(wave(1024, i => scale * Math.cos(i * scale)), [32, 32])]);
    g.op('AddV2', [product(1), product(0.01)], { name: 'y' });
  }, '--max-error=0.001');
  assert.deepEqual(report.quantized.weights.map(({ name, dtype }) => [name, dtype]), [['n1', 'uint16'], ['n3', 'uint8']]);
  assert.ok(report.max_error <= 0.001);

  const x = { dtype: 'float32', shape: [4, 32], values: wave(128).reverse() };
  const [input, output] = ['x.npy', 'y.npy'].map(name => path.join(path.dirname(out), name));
  writeTensor(input, x);
  tf2js('run', model, `--feed=x=${input}`, `--fetch=y=${output}`);
  assert.ok(errorOf((await inTfjs(t, out, { x }))[0], readTensor(output)) <= 0.001);
});

/** One layer of each kind whose channels differ a hundredfold, with nothing between them that could even them out. */
function wideRanges(g) {
  const uneven = (...shape) => g.constant(wave(shape.reduce((a, b) => a * b), i => 0.1 * 0.5 ** (i % 8)), shape);
  const window = { strides: [1, 1, 1, 1], padding: 'SAME' };
  const restore = x => g.op('Sin', [g.op('Mul', [g.op('Sin', [x]), g.constant([1, 2, 4, 8, 16, 32, 64, 128].map(k => k / 4))])]);
  const image = g.op('Conv2D', [g.input('x', [-1, 2, 2, 32]), uneven(3, 3, 32, 8)], window);
  g.op('Identity', [restore(g.op('Relu6', [g.op('BiasAdd', [image, g.constant(wave(8, i => 0.5 ** i))])]))], { name: 'conv' });
  const dense = g.op('MatMul', [g.op('Reshape', ['x', g.ints([-1, 128])]), uneven(128, 8)]);
  g.op('Identity', [restore(g.op('Relu', [g.op('BiasAdd', [dense, g.constant(wave(8, i => 0.5 ** i))])]))], { name: 'dense' });
  g.op('Identity', [restore(g.op('GatherV2', [uneven(200, 8), g.input('ids', [-1], 'DT_INT32'), g.ints([0], [])]))], { name: 'rows' });
}

test('--max-error stores wide ranges per channel, and TF.js confirms the error', async t => {
  const { model, out, report } = convertGraph(t, wideRanges, '--max-error=0.03', '--outputs=conv,dense,rows');
  assert.deepEqual([storedAs(out), report.quantized.per_channel], [['uint8', 'uint8', 'uint8'], 3]);
  expectExit(1, ['convert', model, `${out}2`, '--quantize=uint8', '--max-error=0.03', '--outputs=conv,dense,rows'], /above the budget/);

  const feeds = { x: { dtype: 'float32', shape: [2, 2, 2, 32], values: wave(256).reverse() }, ids: { dtype: 'int32', shape: [3], values: [7, 199, 0] } };
  const [file, names] = [name => path.join(path.dirname(out), `${name}.npy`), ['conv', 'dense', 'rows']];
  for (const [name, tensor] of Object.entries(feeds)) writeTensor(file(name), tensor);
  tf2js('run', model, ...['x', 'ids'].map(name => `--feed=${name}=${file(name)}`), ...names.map(name => `--fetch=${name}=${file(name)}`));
  for (const [i, got] of (await inTfjs(t, out, feeds)).entries()) assert.ok(errorOf(got, readTensor(file(names[i]))) <= 0.03, names[i]);
});

test('a budget that was met only on synthetic inputs says so beside the figure', t => {
  const convert = (...args) => tf2js('convert', DEMO, path.join(scratch(t), 'out'), '--max-error=0.05', ...args).stdout;
  assert.match(convert(), /^Verified .* synthetic samples; real inputs may exceed the budget/m);
  assert.doesNotMatch(convert('--data=testdata/demo/images'), /real inputs/);
});

for (const [kind, type] of [['graph', 'uint8'], ['layers', 'uint8'], ['layers', 'float16']]) {
  test(`a ${kind} model in ${type} keeps its precision exactly, unless told otherwise`, t => {
    const [small, out] = ['small', 'out'].map(name => path.join(scratch(t), name));
    const first = tf2jsJson('convert', kind === 'graph' ? DEMO : RECURRENT, small, `--to=${kind}`, `--quantize=${type}`);
    for (const args of [[], ['--max-error=1e-4'], ['--optimize-for=wasm'], ...kind === 'layers' ? [['--to=layers']] : []]) {
      const report = tf2jsJson('convert', small, out, '--require-verify', ...args);
      assert.equal(report.source.bytes, first.download_bytes);
      assert.deepEqual(storedAs(out), storedAs(small));
      assert.ok(report.max_error < 1e-4);
    }
    assert.match(tf2js('convert', small, out).stdout, /^Kept +the source's precision in \d+ weights?; --quantize float32/m);
    tf2js('convert', small, out, '--quantize=float32');
    assert.deepEqual(storedAs(out), []);
  });
}

test('weights whose rounding turns outputs into NaN are not called verified', t => {
  const build = g => g.op('Sqrt', [g.op('MatMul', [g.input('x', [-1, 8]), g.constant(wave(8000), [8, 1000])])], { name: 'y' });
  const { model, out, report } = convertGraph(t, build, '--quantize=uint8');
  assert.deepEqual([report.verified, report.max_error], [false, null]);
  expectExit(1, ['convert', model, out, '--quantize=uint8', '--require-verify'], /NOT VERIFIED: y .* NaN/);
});

test('a budget that nothing meets leaves the weights as they are', t => {
  const { out } = convertGraph(t, unevenChannels, '--max-error=1e-6');
  assert.deepEqual(storedAs(out), []);
});

test('with --quantize, --max-error is a gate that keeps the previous model', t => {
  const { model, out } = convertGraph(t, unevenChannels, '--quantize=uint8', '--max-error=0.05');
  const before = fs.readFileSync(path.join(out, 'model.json'));
  expectExit(1, ['convert', model, out, '--quantize=float16', '--max-error=1e-6'], /y: the error is .* above the budget/);
  assert.deepEqual(fs.readFileSync(path.join(out, 'model.json')), before);
  expectExit(1, ['verify', model, out], /--max-error/);
  assert.ok(tf2jsJson('verify', model, out, '--max-error=5%').verified);
});
