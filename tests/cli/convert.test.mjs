// convert and verify, as a user meets them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { fromCase, writeTensor } from '../tfjs/tensors.mjs';
import { dtype, writeGraph } from './graph_text.mjs';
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
  assert.match(tf2js('convert', DEMO, out).stdout, /Pinned .*\n(.*\n)*TF\.js .*execute\(\)\nVerified/);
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
    ['--backends=tpu', /cpu, wasm and webgl/],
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

test('made-up ids stay inside the embedding table, and open sizes are guessed', t => {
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

/** A layer, then `rest`, in a graph that has an optimizer. */
const trainingGraph = rest => g => {
  const hidden = g.op('MatMul', [g.input('x', [-1, 4]), g.constant([1, -1, 2], [4, 2])]);
  const squares = g.op('SquaredDifference', [rest(g, hidden), g.input('y_true', [-1, 2])]);
  const cost = g.op('RealDiv', [g.op('Sum', [squares, g.ints([0, 1])]), g.scalar(2)]);
  g.op('ApplyGradientDescent', [cost]);
  g.op('Identity', [g.op('Placeholder', [], { dtype: dtype('DT_BOOL') })], { name: 'cond/pred_id' });
};

test('outputs that only a loss consumes are found where one stands out, else ranked', t => {
  const clear = trainingGraph((g, hidden) => g.op('Identity', [g.op('Tanh', [hidden])], { name: 'prediction' }));
  assert.deepEqual(names(tf2jsJson('convert', writeGraph(scratch(t), clear), outIn(t)).outputs), ['prediction']);
  const unclear = writeGraph(scratch(t), trainingGraph((g, hidden) => {
    g.op('SoftmaxCrossEntropyWithLogits', [g.op('Relu', [hidden], { name: 'Relu' }), 'y_true']);
    return g.op('Tanh', [hidden], { name: 'Tanh' });
  }));
  expectExit(2, ['convert', unclear, outIn(t)], /not clear[^]*likeliest come first:\n +Tanh/);
  assert.equal(tf2jsJson('inspect', unclear).output_candidates[0], 'Tanh');
});

const chosenOutputs = (t, model) => names(tf2jsJson('convert', model, outIn(t)).outputs);

test('what the loss compares with the labels is the output, without the steps of the loss', t => {
  const model = trainingGraph((g, hidden) => {
    const shifted = g.op('AddV2', [g.op('Relu', [hidden], { name: 'Relu' }), g.scalar(0.01)], { name: 'add' });
    return g.op('Log', [shifted], { name: 'Log' });
  });
  assert.deepEqual(chosenOutputs(t, writeGraph(scratch(t), model)), ['Relu']);
  assert.deepEqual(chosenOutputs(t, 'testdata/cases/recipes/averages_in_a_branch/model.meta'), ['Tanh']);
});

test('the logits of the loss do not win over probabilities that are computed apart', t => {
  const model = trainingGraph((g, hidden) => {
    const softmax = g.op('Softmax', [g.op('Relu', [hidden], { name: 'Relu' })], { name: 'Softmax' });
    g.op('HistogramSummary', [softmax]);
    return g.op('Reshape', [hidden, g.ints([-1, 2])], { name: 'flat/logits' });
  });
  expectExit(2, ['convert', writeGraph(scratch(t), model), outIn(t)], /not clear[^]*Softmax/);
});

test('a copy of the network that no optimizer updates is not the output', t => {
  const model = writeGraph(scratch(t), g => {
    const weights = g.constant([1, -1, 2], [4, 2]);
    const online = g.op('MatMul', [g.input('x', [-1, 4]), weights], { name: 'online/MatMul' });
    g.op('MatMul', [g.input('next', [-1, 4]), g.constant([2, 1], [4, 2])], { name: 'copy/MatMul' });
    g.op('ApplyGradientDescent', [weights, g.op('SquaredDifference', [online, g.input('y_true', [-1, 2])])]);
  });
  assert.deepEqual(chosenOutputs(t, model), ['online/MatMul']);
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

test('the output behind a TF1 loop is found', t => {
  assert.deepEqual(names(tf2jsJson('convert', 'testdata/cases/training/dropout-in-a-loop-v1.pb', outIn(t)).outputs), ['out0']);
});
