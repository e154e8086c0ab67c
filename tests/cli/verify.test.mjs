// verify, and the verification that convert does before it publishes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { fromCase, writeTensor } from '../tfjs/tensors.mjs';
import { dtype, writeGraph } from './graph_text.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const DEMO = 'testdata/demo/shapes.pb';
const outIn = t => path.join(scratch(t), 'out');

test('constant and random outputs are not called verified', t => {
  const constant = writeGraph(scratch(t), g => g.op('Mul', [g.input('x', [4]), g.scalar(0)]));
  assert.match(tf2jsJson('convert', constant, outIn(t)).not_verified_because, /constant/);
  const nan = writeGraph(scratch(t), g => g.op('Mul', [g.input('x', [4]), g.scalar('nan')]));
  assert.match(tf2jsJson('convert', nan, outIn(t)).not_verified_because, /NaN/);
  const random = writeGraph(scratch(t), g => g.op('AddV2', [g.input('x', [4]), g.op('RandomUniform', [g.ints([4])], { dtype: dtype('DT_FLOAT') })]));
  expectExit(0, ['convert', random, outIn(t)], /RandomUniform may differ from TensorFlow/);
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
