// convert and its options, as a user meets them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { writeGraph } from './graph_text.mjs';
import { attempt, expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const DEMO = 'testdata/demo/shapes.pb';
const outIn = t => path.join(scratch(t), 'out');
const names = tensors => tensors.map(({ name }) => name);
const contents = folder => fs.readdirSync(folder).sort().map(name => [name, fs.readFileSync(path.join(folder, name))]);

test('the demo model converts with no options', t => {
  const out = outIn(t);
  const report = tf2jsJson('convert', DEMO, out);
  assert.deepEqual(report.inputs, [{ name: 'image', dtype: 'float32', shape: [-1, 32, 32, 3] }]);
  assert.deepEqual(names(report.outputs), ['probabilities']);
  assert.deepEqual(report.pinned, { is_training: 'false', keep_prob: '1' });
  assert.ok(report.stripped['gradient nodes'] > 100 && report.stripped['dropout layers'] === 1);
  assert.deepEqual([report.verified, report.samples, report.call], [true, 2, 'execute']);
  assert.deepEqual(new Set(readJson(out, 'model.json').modelTopology.node.map(node => node.op)),
    new Set(['Placeholder', 'Const', 'Mul', 'Sub', '_FusedConv2D', 'MaxPool', 'Reshape', '_FusedMatMul', 'Softmax']));
  assert.match(tf2js('convert', DEMO, out).stdout, /Pinned .*\n(.*\n)*TF\.js .*execute\(\)\nTested +11 of 11 weights\nVerified/);
  assert.equal(tf2js('convert', DEMO, out, '--quiet').stdout, '');
});

test('the same input gives the same bytes, on any threads and without vector instructions', t => {
  const [a, b] = [outIn(t), outIn(t)];
  tf2js('convert', DEMO, a, '--threads=1');
  assert.equal(attempt(['convert', DEMO, b, '--threads=3'], { env: { ...process.env, TF2JS_NO_SIMD: '1' } }).status, 0);
  assert.deepEqual(contents(a), contents(b));
});

test('--outputs and --inputs cut the graph, under the given names and in their order', t => {
  const out = outIn(t);
  const report = tf2jsJson('convert', DEMO, out, '--outputs', 'probabilities:0,dense/BiasAdd', '--inputs=conv1/MaxPool2d[1,8,8,24]');
  assert.deepEqual(report.inputs, [{ name: 'conv1/MaxPool2d', dtype: 'float32', shape: [1, 8, 8, 24] }]);
  assert.deepEqual(Object.keys(readJson(out, 'model.json').signature.outputs), ['probabilities:0', 'dense/BiasAdd']);
  assert.ok(tf2jsJson('verify', DEMO, out).verified);
});

test('wrong names and values are wrong usage, with a way out', t => {
  for (const [option, pattern] of [
    ['--outputs=probabilites', /Did you mean probabilities/],
    ['--outputs=probabilities:3', /probabilities/],
    ['--inputs=image[1,64,64,3]', /cannot be \[1,64,64,3\]/],
    ['--inputs=image[1,', /takes a shape/],
    ['--set=is_training=maybe', /no value for a tensor of type bool/],
    ['--disable-pass=fusing', /The passes are .*fuse/],
    ['--shard-size=big', /takes a size/],
    ['--backends=tpu', /some of cpu,wasm,webgl/],
    ['--output=y', /Did you mean --outputs/],
    ['--repeat=3', /convert does not take --repeat/],
  ]) expectExit(2, ['convert', DEMO, outIn(t), option], pattern);
});

test('--set takes any spelling of a truth value', t => {
  for (const value of ['FALSE', '0', '0.0']) {
    assert.deepEqual(tf2jsJson('convert', DEMO, outIn(t), `--set=is_training=${value}`).pinned, { keep_prob: '1' });
  }
});

test('all that cannot be converted is refused at once, in JSON too', t => {
  const model = writeGraph(scratch(t), g => g.op('Frobnicate', [g.op('Twiddle', [g.input('x', [2])], { name: 'a' })], { name: 'b' }));
  const out = outIn(t);
  const run = expectExit(3, ['convert', model, out, '--outputs=b', '--json'], /a: Twiddle[^]*--allow-op Twiddle[^]*b: Frobnicate/);
  assert.deepEqual([JSON.parse(run.stdout).ok, JSON.parse(run.stdout).verified, fs.existsSync(out)], [false, false, false]);

  const allowed = ['convert', model, out, '--outputs=b', '--allow-op=Twiddle,Frobnicate'];
  assert.match(tf2js(...allowed).stdout, /NOT VERIFIED: tf2js cannot execute a/);
  expectExit(1, [...allowed, '--require-verify'], /NOT VERIFIED/);
});

test('--max-bytes is a gate', t => {
  const out = outIn(t);
  expectExit(1, ['convert', DEMO, out, '--max-bytes=10K'], /above the 10240 of --max-bytes/);
  assert.equal(fs.existsSync(out), false);
  assert.ok(tf2jsJson('convert', DEMO, out, '--max-bytes=1M').download_bytes < 1 << 20);
});

test('--dump-after shows the IR, and --disable-pass skips a pass', t => {
  const { stderr } = tf2js('convert', DEMO, outIn(t), '--dump-after=shrink-constants', '--disable-pass=fuse');
  assert.match(stderr, /^# after shrink-constants\ngraph main\(image: float32\[\?,32,32,3\]\)[^]* = Conv2D\(/);
  assert.doesNotMatch(stderr, /_Fused/);
});

test('a huge constant of one value is not written out', t => {
  const model = writeGraph(scratch(t), g => g.op('Maximum', [g.input('x', [1, 1000]), g.constant([0.5], [2000, 1000])]));
  assert.ok(tf2jsJson('convert', model, outIn(t)).download_bytes < 4000);
});

test('the outputs of an unknown op within a function are not mixed up', t => {
  const model = writeGraph(scratch(t), g => g.op('PartitionedCall', [g.input('x', [2])], { name: 'y', f: { text: 'func { name: "f" }' }, Tout: { text: 'list { type: DT_FLOAT }' } }));
  fs.appendFileSync(model, `library { function {
    signature { name: "f" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
    node_def { name: "pair" op: "Twiddle" input: "x" }
    node_def { name: "y" op: "Sub" input: "pair:left:0" input: "pair:right:0" }
    ret { key: "y" value: "y:z:0" } } }`);
  expectExit(3, ['convert', model, outIn(t), '--outputs=y', '--allow-op=Twiddle'], /Twiddle, so it cannot tell its outputs apart/);
});
