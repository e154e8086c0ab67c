// verify, and the verification that convert does before it publishes.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { fromCase, writeTensor } from '../tfjs/tensors.mjs';
import { dtype, writeGraph } from './graph_text.mjs';
import { expectExit, program, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const DEMO = 'testdata/demo/shapes.pb';
// A PNG of one pixel, whose colour is (51, 102, 255).
const ONE_PIXEL = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGMwTvsPAAJoAZl4K0msAAAAAElFTkSuQmCC', 'base64');
const outIn = t => path.join(scratch(t), 'out');

test('constant and random outputs are not called verified', t => {
  const constant = writeGraph(scratch(t), g => g.op('Mul', [g.input('x', [4]), g.scalar(0)]));
  assert.match(tf2jsJson('convert', constant, outIn(t)).not_verified_because, /constant/);
  const nan = writeGraph(scratch(t), g => g.op('Mul', [g.input('x', [4]), g.scalar('nan')]));
  assert.match(tf2jsJson('convert', nan, outIn(t)).not_verified_because, /NaN/);
  const random = writeGraph(scratch(t), g => g.op('AddV2', [g.input('x', [4]), g.op('RandomUniform', [g.ints([4])], { dtype: dtype('DT_FLOAT') })]));
  expectExit(0, ['convert', random, outIn(t)], /RandomUniform may differ from TensorFlow/);
});

test('synthetic inputs avoid a NaN that is cast to int64', t => {
  const root = writeGraph(scratch(t), g => {
    const scaled = g.op('Mul', [g.op('Sqrt', [g.input('x', [16])]), g.scalar(100)]);
    g.op('Cast', [scaled], { SrcT: dtype('DT_FLOAT'), DstT: dtype('DT_INT64') });
  });
  assert.ok(tf2jsJson('convert', root, outIn(t)).verified);
});

test('synthetic inputs do not avoid the int64 maximum of an empty segment, which int32 cannot hold', t => {
  const root = writeGraph(scratch(t), g => {
    const isLarge = g.op('Greater', [g.input('x', [16]), g.scalar(2)]);
    const segments = g.op('Cast', [isLarge], { SrcT: dtype('DT_BOOL'), DstT: dtype('DT_INT32') });
    g.op('UnsortedSegmentMax', [g.input('counts', [16], 'DT_INT64'), segments, g.ints([2], [])]);
  });
  expectExit(1, ['convert', root, outIn(t)], /is -2.147484e\+09 instead of -9.223372e\+18/);
});

test('strings that are all the same are not called verified', t => {
  const lookUp = words => writeGraph(scratch(t), g => {
    const value = { text: `tensor { dtype: DT_STRING tensor_shape { dim { size: 2 } } string_val: ${JSON.stringify(words)} }` };
    g.op('GatherV2', [g.op('Const', [], { dtype: dtype('DT_STRING'), value }), g.input('ids', [16], 'DT_INT32'), g.ints([0], [])]);
  });
  assert.match(tf2jsJson('convert', lookUp(['a', 'a']), outIn(t)).not_verified_because, /constant/);
  assert.ok(tf2jsJson('convert', lookUp(['a', 'b']), outIn(t)).verified);
});

test('synthetic ids stay inside the embedding table, and open sizes are guessed', t => {
  const embedding = writeGraph(scratch(t), g => g.op('GatherV2', [g.constant([1, 2, 3], [3, 1]), g.input('ids', [-1, -1], 'DT_INT32'), g.ints([0], [])]));
  assert.ok(tf2jsJson('convert', embedding, outIn(t)).verified);
  const image = writeGraph(scratch(t), g => {
    const x = g.op('Placeholder', [], { name: 'x', dtype: dtype('DT_FLOAT') });
    g.op('Conv2D', [x, g.constant([1, -2, 3], [40, 40, 5, 1])], { strides: [1, 9, 9, 1], padding: 'VALID' });
  });
  assert.ok(tf2jsJson('convert', image, outIn(t)).verified);
});

test('verify names the first node that diverges', t => {
  const build = scale => g => g.op('Tanh', [g.op('Sin', [g.op('Maximum', [g.op('Cos', [g.input('x', [-1, 8])]), g.scalar(scale)], { name: 'culprit' })])], { name: 'y' });
  const out = outIn(t);
  tf2js('convert', writeGraph(scratch(t), build(0.7)), out);
  const run = expectExit(1, ['verify', writeGraph(scratch(t), build(0.9)), out, '--json'], /y: the output does not match[^]*diverges is culprit/);
  assert.equal(JSON.parse(run.stdout).verified, false);
});

test("--expect holds the result to TensorFlow's recording", t => {
  const folder = scratch(t);
  const { inputs, outputs } = readJson('testdata/cases/training/demo.case.json');
  const [image, right, wrong] = ['image.npy', 'right.npy', 'wrong.npy'].map(name => path.join(folder, name));
  writeTensor(image, fromCase(inputs.image));
  writeTensor(right, fromCase(outputs.probabilities));
  writeTensor(wrong, { ...outputs.probabilities, values: [0, 0, 0, 1] });
  const out = path.join(folder, 'out');
  expectExit(1, ['convert', DEMO, out, `--feed=image=${image}`, `--expect=probabilities=${wrong}`], /expected values/);
  assert.equal(fs.existsSync(out), false);
  tf2js('convert', DEMO, out, `--feed=image=${image}`, `--expect=probabilities=${right}`);
  expectExit(1, ['verify', DEMO, out, `--feed=image=${image}`, `--expect=probabilities=${wrong}`], /expected values/);
  expectExit(2, ['verify', DEMO, out, `--expect=probabilities=${right}`], /--feed image=FILE/);
  expectExit(2, ['verify', DEMO, out, `--feed=picture=${image}`], /Its inputs are: image/);
});

test('--feed takes a picture, and --expect an inner tensor', t => {
  const folder = scratch(t);
  const source = writeGraph(folder, g => g.op('Sin', [g.op('Mean', [g.input('x', [-1, 1, 1, 3]), g.ints([1, 2])], { name: 'colour' })], { name: 'y' }));
  const [picture, right, wrong, out] = ['pixel.png', 'right.npy', 'wrong.npy', 'out'].map(name => path.join(folder, name));
  fs.writeFileSync(picture, ONE_PIXEL);
  writeTensor(right, { dtype: 'float32', shape: [1, 3], values: [0.2, 0.4, 1] });
  writeTensor(wrong, { dtype: 'float32', shape: [1, 3], values: [51, 102, 255] });
  const fed = `--feed=x=${picture}`;
  assert.ok(tf2jsJson('convert', source, out, fed, `--expect=colour=${right}`).verified);
  const { stderr } = expectExit(1, ['verify', source, out, fed, `--expect=y=${wrong}`, `--expect=colour=${wrong}`], /colour: the tensor does not match/);
  assert.match(stderr, /the inputs differ .* or the weights do/);
  assert.doesNotMatch(stderr, /max-error|bug in tf2js/);
  tf2js('verify', source, out, fed, '--image-range=0,255', `--expect=colour=${wrong}`);
  assert.deepEqual(tf2jsJson('run', source, fed, '--image-range=0,255', '--outputs=colour').outputs[0].first_values, [51, 102, 255]);
  expectExit(2, ['verify', source, out, fed, `--expect=color=${right}`], /colour/);
});

test('verify holds the outputs to the order that --outputs gives', t => {
  const source = writeGraph(scratch(t), g => {
    const x = g.input('x', [4]);
    g.op('Sin', [x], { name: 'boxes' });
    g.op('Cos', [x], { name: 'scores' });
  });
  const out = outIn(t);
  tf2js('convert', source, out, '--outputs=scores,boxes');
  tf2js('verify', source, out);
  tf2js('verify', source, out, '--outputs=scores,boxes');
  expectExit(1, ['verify', source, out, '--outputs=boxes,scores'], /another order: scores comes before boxes/);
});

test('a model that quantizing ruins is not verified, and only class scores have a top class', t => {
  const weights = Array.from({ length: 40_000 }, (_, i) => (30 * Math.sin(i * i)).toFixed(2));
  const build = last => g => g.op(last, [g.op('MatMul', [g.input('x', [-1, 200]), g.constant(weights, [200, 200])])]);
  const args = last => ['convert', writeGraph(scratch(t), build(last)), outIn(t), '--quantize=uint8'];
  const report = tf2jsJson(...args('Sin'));
  assert.equal(report.verified, false);
  assert.match(report.not_verified_because, /quantizing changes an output by \d+%/);
  assert.ok('top1_agreement' in tf2jsJson(...args('Softmax')));
  assert.doesNotMatch(tf2js(...args('Sin')).stdout, /^Verified|top class/m);
  expectExit(1, [...args('Sin'), '--require-verify'], /NOT VERIFIED: quantizing[^]*--max-error/);
});

test('a model too large to run is not verified, and the message says what it would take', t => {
  const source = writeGraph(scratch(t), g => g.op('Conv2D', [g.input('x', [-1, 4096, 4096, 3]), g.constant([1, -2, 3], [3, 3, 3, 32])],
    { strides: [1, 1, 1, 1], padding: 'SAME' }));
  assert.match(tf2jsJson('convert', source, outIn(t)).not_verified_because, /would take about 4\.\d GiB of memory/);
  const limited = spawnSync('sh', ['-c', 'ulimit -v 1000000 && exec "$@"', 'sh', program, 'convert', source, outIn(t), '--require-verify'], { encoding: 'utf8' });
  assert.equal(limited.status, 1);
  assert.match(limited.stderr, /NOT VERIFIED: running the model would take[^]*ulimit -v/);
});
