// Verification is only as good as the reader's likeness to TF.js, so the two run the same odd models.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { Runtimes } from '../tfjs/runtimes.mjs';
import { mismatch, readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { foreignGraph, node, writeForeignModel } from './models.mjs';
import { expectExit, scratch, tf2js } from './tool.mjs';

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'tf2js-test-'));
const runtimes = await Runtimes.start(root);
after(async () => {
  await runtimes.stop();
  fs.rmSync(root, { recursive: true });
});

const X = { dtype: 'float32', shape: [4], values: [-2.5, 0.5, 3, 1] };
const floats = (name, values, shape = [values.length]) => ({ name, values, shape });
const ints = (name, values, shape) => ({ ...floats(name, values, shape), dtype: 'int32' });
const type = name => ({ type: name });
const intList = (...i) => ({ list: { i } });
const args = (...names) => names.map(name => ({ name, type: 'DT_FLOAT' }));
const fn = (name, nodeDef, ret) => ({ signature: { name, inputArg: args('a'), outputArg: args(...Object.keys(ret)) }, nodeDef, ret });
const branch = (name, input = ['yes', 'x'], callee = 'f', other = callee) =>
  node(name, 'StatelessIf', input, { then_branch: { func: { name: callee } }, else_branch: { func: { name: other } } });
const YES = { name: 'yes', dtype: 'bool', shape: [], values: [1] };
const IMAGE = [ints('nhwc', [1, 2, 2, 1]), floats('one', [1], [1, 1, 1, 1])];

function lookup(tableNode, members) {
  const table = node('table', 'HashTableV2', [], { key_dtype: type('DT_STRING'), value_dtype: type('DT_FLOAT') });
  const weights = [{ name: 'keys', dtype: 'string', values: ['a', 'ü'] }, floats('values', [5, 6]),
    { name: 'asked', dtype: 'string', values: ['ü', '', 'a', 'a'] }, floats('fallback', [-1], [])];
  const nodes = [tableNode ?? table, node('found', 'LookupTableFindV2', [(tableNode ?? table).name, 'asked', 'fallback']), node('y', 'Mul', ['x', 'found'])];
  const filling = [table, node('keys', 'Const'), node('values', 'Const'), node('fill', 'LookupTableImportV2', ['table', 'keys', 'values'])];
  return foreignGraph(nodes, weights, { modelInitializer: { node: filling }, ...members });
}

/** A loop that runs as often as x says, and whose body returns a constant and both halves of a Split. */
function loop() {
  const names = ['i', 'p', 'q', 'c'];
  const inLoop = (name, nodeDef, ret) => {
    const { signature } = fn(name, nodeDef, ret);
    return { signature: { ...signature, inputArg: args(...names) }, nodeDef, ret };
  };
  const cond = inLoop('cond', [node('zero', 'Const'), node('more', 'Greater', ['i', 'zero'])], { out: 'more' });
  const body = inLoop('body', [
    ...['step', 'axis'].map(name => node(name, 'Const')), node('next', 'Sub', ['i', 'step']), node('scaled', 'Mul', ['p', 'c']),
    node('both', 'ConcatV2', ['q', 'scaled', 'axis'], { N: { i: 2 } }), node('halves', 'Split', ['axis', 'both'], { num_split: { i: 2 } }),
    node('second', 'Identity', ['halves:1']), node('kept', 'Identity', ['step']),
  ], { i2: 'next', p2: 'halves:0', q2: 'second', c2: 'kept' });
  const calls = { cond: { func: { name: 'cond' } }, body: { func: { name: 'body' } } };
  const nodes = [node('top', 'Max', ['x', 'axis']), node('loop', 'While', ['top', 'x', 'x', 'top'], calls), node('y', 'Sub', ['loop:1', 'loop:2'])];
  return foreignGraph(nodes, [floats('zero', [0], []), floats('step', [0.75], []), ints('axis', [0], [])], { library: { function: [cond, body] } });
}

/** Name: [model, what check must say of it, if anything]. */
const MODELS = {
  quantized: [foreignGraph([node('i', 'Cast', ['c'], { DstT: { type: 1 } }), node('y', 'AddN', ['x', 'a', 'b', 'i', 'h'])], [
    { ...floats('a', [0, 1, 128, 255]), quantization: { dtype: 'uint8', min: -1.3, scale: 0.01 } },
    { ...floats('b', [0, 9, 40_000, 65_535]), quantization: { dtype: 'uint16', min: 2, scale: 1e-4 } },
    { ...ints('c', [0, 1, 2, 3]), quantization: { dtype: 'uint8', min: -1.5, scale: 1 } },
    { ...floats('h', [0x3c00, 0xc000, 0x0001, 0x3555]), quantization: { dtype: 'float16' } }])],
  'wide types': [foreignGraph([node('i', 'Cast', ['x'], { DstT: type('DT_INT64') }), node('m', 'ArgMax', ['x', 'axis']), node('y', 'AddV2', ['i', 'm'])], [ints('axis', [0], [])])],
  'default epsilon': [foreignGraph([node('r', 'Reshape', ['x', 'nhwc']), node('y', 'FusedBatchNormV3', ['r', 'k', 'k', 'k', 'v'])], [IMAGE[0], floats('k', [1]), floats('v', [1e-4])])],
  'words in lower case': [foreignGraph([node('r', 'Reshape', ['x', 'nhwc']),
    node('y', 'Conv2D', ['r', 'one'], { padding: { s: btoa('same') }, data_format: { s: [78, 72, 87, 67] }, strides: intList('1', '1', '1', '1'), dilations: intList(1, 1, 1, 1) })], IMAGE)],
  'a fed inner node': [foreignGraph([node('inner', 'Neg', ['x']), node('y', 'Square', ['inner'])], [], { signature: { inputs: { x: { name: 'inner:0' } } } })],
  'signature in the metadata': [foreignGraph([node('y', 'Neg', ['x']), node('z', 'Square', ['x'])], [], { userDefinedMetadata: { signature: { outputs: { y: { name: 'z' } } } } })],
  'an unneeded broken node': [foreignGraph([node('y', 'Neg', ['x']), node('z', 'Conv2D', ['x']), node('u', 'Mystery', ['x'])])],
  'a loop': [loop()],
  'table by name': [lookup()],
  'table by resource': [lookup(node('handle', 'Placeholder', [], { dtype: type('DT_RESOURCE') }), {
    signature: { inputs: { x: { name: 'x:0' }, handle: { name: 'handle:0', resourceId: 3 } }, outputs: { y: { name: 'y:0' } } },
    initializerSignature: { outputs: { 'fill:0': { name: 'fill:0', resourceId: 3 } } },
  })],
  'concat without N': [foreignGraph([node('y', 'ConcatV2', ['x', 'x', 'x', 'axis'])], [ints('axis', [0], [])]), /joins only 2 of its 3/],
  'fill without T': [foreignGraph([node('s', 'Shape', ['x']), node('y', 'Fill', ['s', 'k'])], [ints('k', [7], [])]), /result float32, not int32/],
  'a quoted float': [foreignGraph([node('y', 'LeakyRelu', ['x'], { alpha: { f: '1.5' } })]), /reads its alpha, "1.5", as 1/],
  'a weight named like a node': [{ ...foreignGraph([node('n', 'Neg', ['x']), node('y', 'Mul', ['x', 'n'])]), weights: [floats('n', [3])] }, /never runs this Neg/],
  'a named output': [foreignGraph([branch('y')], [YES, ints('k', [2], [])], {
    library: { function: [fn('f', [node('k', 'Const'), node('top', 'TopKV2', ['a', 'k']), node('r', 'Neg', ['top:indices:0'])], { out: 'r:y:0' })] },
  }), /takes top:indices:0 for output 0, not 1/],
  'two results of one node': [foreignGraph([branch('y')], [YES, ints('axis', [0], [])], {
    library: { function: [fn('f', [node('axis', 'Const'), node('s', 'Split', ['axis', 'a'], { num_split: { i: 2 } })], { p: 's:output:0', q: 's:output:1' })] },
  }), /gives the last for both/],
};

for (const [name, [model, complaint]] of Object.entries(MODELS)) {
  test(`run and convert agree with TF.js: ${name}`, async () => {
    const key = name.replaceAll(' ', '-'), folder = writeForeignModel(path.join(root, key), model, 7);
    const [x, y] = ['x.npy', 'y.npy'].map(file => path.join(folder, file));
    writeTensor(x, X);
    tf2js('run', folder, '--feed', `x=${x}`, '--fetch', `y=${y}`);
    const { outputs } = await runtimes.predict(key, { backend: 'cpu', feeds: { x: X }, fetches: ['y'] });
    assert.equal(mismatch(readTensor(y), outputs[0], 1e-6), null);
    expectExit(complaint ? 1 : 0, ['check', folder], complaint);

    tf2js('convert', folder, `${folder}-again`, '--inputs', 'x[4]', '--feed', `x=${x}`);
    const again = await runtimes.predict(`${key}-again`, { backend: 'cpu', feeds: { x: X }, fetches: ['y'], runs: 2 });
    assert.equal(mismatch(again.outputs[0], outputs[0], 1e-6), null);
    tf2js('check', `${folder}-again`);
  });
}

/** Functions of which each but the last has an If that runs the next, or else `other`. */
function chain(length, other) {
  const link = (_, i) => fn(i ? `f${i}` : 'f',
    [node('yes', 'Const'), i + 1 < length ? branch('r', ['yes', 'a'], `f${i + 1}`, other) : node('r', 'Neg', ['a'])], { out: 'r' });
  return { library: { function: Array.from({ length }, link) } };
}

const REFUSED = {
  'a missing function': [foreignGraph([branch('y')], [YES]), /function f is missing/],
  'a recursive function': [foreignGraph([branch('y')], [YES], { library: { function: [fn('f', [node('yes', 'Const'), branch('r', ['yes', 'a'])], { out: 'r' })] } }), /recursive/],
  'functions that double at each level': [foreignGraph([branch('y')], [YES], chain(60)), /--limit nodes/],
  'functions nested too deeply': [foreignGraph([branch('y')], [YES], chain(2000, 'f1999')), /nested/],
  'too many arguments': [foreignGraph([branch('y', ['yes', 'x', 'x'])], [YES], chain(1)), /takes 1 arguments/],
  'a convolution without dilations': [foreignGraph([node('y', 'Conv2D', ['x', 'one'], { padding: { s: btoa('SAME') }, strides: intList(1, 1, 1, 1) })], IMAGE), /dilations is missing/],
  'an attribute of another kind': [foreignGraph([node('y', 'Squeeze', ['x'], { squeeze_dims: { i: 1 } })]), /holds no list/],
  'a node named constructor': [foreignGraph([node('constructor', 'Neg', ['x']), node('y', 'Neg', ['constructor'])]), /cannot run a node of this name/],
};

for (const [name, [model, complaint]] of Object.entries(REFUSED)) {
  test(`refused: ${name}`, t => {
    const folder = writeForeignModel(scratch(t), model);
    expectExit(3, ['run', folder], complaint);
    expectExit(1, ['check', folder], complaint);
  });
}

test('a control input among a list of inputs is reported', t => {
  const nodes = [node('n', 'Neg', ['x']), node('wait', 'NoOp', ['^n']), node('a', 'AddN', ['x', 'x', '^wait']), node('y', 'AddN', ['a', '^n'])];
  const run = expectExit(1, ['check', writeForeignModel(scratch(t), foreignGraph(nodes))], /y: TF.js takes the control input \^n for data/);
  assert.doesNotMatch(run.stderr, /\^wait/);
});

test('verify fails a model whose control input TF.js would add to the sum', t => {
  const withInputs = inputs => writeForeignModel(scratch(t), foreignGraph([node('n', 'Neg', ['x']), node('y', 'AddN', inputs)]));
  const right = withInputs(['x', 'x']);
  tf2js('verify', right, right);
  const run = expectExit(1, ['verify', right, withInputs(['x', 'x', '^n']), '--json'], /\^n for data[^]*TF.js would not compute/);
  assert.equal(JSON.parse(run.stdout).verified, false);
});
