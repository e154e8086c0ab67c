// The module that --loader writes, in Node. tests/browser has what needs a browser.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import test from 'node:test';
import { pathToFileURL } from 'node:url';
import { serve } from '../tfjs/runtimes.mjs';
import { fromCase, mismatch } from '../tfjs/tensors.mjs';
import { writeGraph } from './graph_text.mjs';
import { convert, negation, open, tf } from './loaded.mjs';
import { copyFolder, randomWeights, shardsOf, writeFrozenGraph, writeRandomGraph } from './models.mjs';
import { recorded } from './recorded.mjs';
import { expectExit, readJson, scratch, tf2js } from './tool.mjs';

const require = createRequire(import.meta.url);

const DEMO = 'testdata/demo/shapes.pb';
const LOADER_FILES = ['index.html', 'model.d.mts', 'model.mjs'];

const shaped = tensors => Object.fromEntries(Object.entries(tensors).map(([name, tensor]) =>
  [name, { shape: tensor.shape, data: fromCase(tensor).values }]));

function assertOutputs(results, wanted, tolerance = 2e-4) {
  for (const [name, tensor] of Object.entries(wanted)) {
    assert.ifError(mismatch({ ...results[name], values: [...results[name].data] }, fromCase(tensor), tolerance));
  }
}

const CASES = [
  ['keras/classifier_keras3_keras', '--to=layers'], ['keras/merging_keras2_h5', '--to=layers', '--shards=fixed', '--shard-size=100'],
  ['keras/masked_text_keras2_h5', '--to=layers', '--quantize=uint16'], ['keras/classifier_keras2_h5', '--quantize=uint16', '--gzip'],
  ['keras/dense_keras3_keras', '--split-by-layer', '--named-results'], ['keras/recurrent_keras2_h5'],
  ['control/tables'], ['control/loop-v2'], ['control/cond-v1'], ['control/map-v2'], ['string/splits'],
];

for (const [name, ...args] of CASES) {
  test(`${[name, ...args].join(' ')}: TensorFlow's answers, and no tensor left behind`, async t => {
    const c = readJson(recorded(`${name}.case.json`)), before = tf.memory().numTensors;
    if (c.model.endsWith('.pb')) args.push(`--outputs=${Object.keys(c.outputs)}`);
    const model = await open(t, recorded(path.join(path.dirname(name), c.model)), ...args);
    const predict = async () => assertOutputs(await model.predict(shaped(c.inputs)), c.outputs, 2e-3);

    await predict();
    const loaded = tf.memory().numTensors;
    await Promise.all([predict(), predict()]);
    assert.equal(tf.memory().numTensors, loaded);
    await model.dispose();
    assert.equal(tf.memory().numTensors, before);
    await assert.rejects(predict, /disposed/);
  });
}

for (const name of ['updates', 'tf1_state', 'stateful_lstm']) {
  test(`${name}: --state io is carried from call to call, until reset`, async t => {
    const source = recorded(`graph/${name}`), first = readJson(`${source}.case.json`);
    const model = await open(t, source, '--state=io'), given = shaped(first.inputs);
    const [one, two] = await Promise.all([model.predict(given), model.predict(given)]);
    assertOutputs(one, first.outputs);
    assertOutputs(two, readJson(`${source}.second.json`));
    await model.reset();
    assertOutputs(await model.predict(given), first.outputs);

    const state = Object.entries(one).filter(([key]) => key.endsWith('_next')).map(([key, value]) => [key.slice(0, -5), value]);
    await model.predict(given);
    assertOutputs(await model.predict({ ...given, ...Object.fromEntries(state) }), readJson(`${source}.second.json`));
  });
}

test('inputs may be nested, flat, typed or without their batch axis', async t => {
  const model = await open(t, negation(t, [-1, 2, 2]));
  const one = { dtype: 'float32', shape: [1, 2, 2], data: Float32Array.of(-1, -2, -3, -4) };
  for (const x of [[[[1, 2], [3, 4]]], [[1, 2], [3, 4]], [1, 2, 3, 4], Uint8Array.of(1, 2, 3, 4), BigInt64Array.of(1n, 2n, 3n, 4n),
    [Float32Array.of(1, 2), Float64Array.of(3, 4)], { shape: [1, 2, 2], data: [1, 2, 3, 4] }]) {
    assert.deepEqual(await model.predict({ x }), { y: one });
  }
  assert.deepEqual((await model.predict({ x: new Float32Array(12) })).y.shape, [3, 2, 2]);

  const x = Float32Array.of(1, 2, 3, 4), pending = model.predict({ x });
  x.fill(0);
  assert.deepEqual(await pending, { y: one });
});

test('a wrong input is named, and leaks nothing', async t => {
  const model = await open(t, negation(t, [-1, 3], 'DT_INT32')), before = tf.memory().numTensors;
  for (const [given, message] of [
    [{}, /input x is missing/], [{ z: 1 }, /no input z; pass \{ x \}/], [[1, 2, 3], /without a name/],
    [{ x: [1, 2, 3, 4] }, /input x: 4 values do not make \[1,3\]/], [{ x: [[1, 2]] }, /must be \[\?,3\], not \[1,2\]/],
    [{ x: [[1, 2, 3], [4]] }, /rows differ/], [{ x: [1, 2, 2.5] }, /2.5 is no int32/], [{ x: [1, 2, 2 ** 31] }, /is no int32/],
    [{ x: ['1', 2, 3] }, /"1" is no int32/], [{ x: [1, [2], 3] }, /is no int32/],
    [{ x: { data: new Uint8Array(4), width: 1, height: 1 } }, /cannot take an image/],
  ]) await assert.rejects(model.predict(given), message);
  assert.equal(tf.memory().numTensors, before);
  assert.deepEqual([...(await model.predict({ x: [1, 2, 3] })).y.data], [-1, -2, -3]);
});

test('a string and a complex number go in as they are', async t => {
  const model = await open(t, writeGraph(scratch(t), g => {
    g.op('Identity', [g.input('text', [-1, 1], 'DT_STRING')], { name: 'same' });
    g.op('Imag', [g.input('z', [2], 'DT_COMPLEX64')], { name: 'imaginary' });
  }), '--outputs=same,imaginary');
  const { same, imaginary } = await model.predict({ text: 'né 猫', z: [1, 2, 3, 4] });
  assert.deepEqual([same.shape, same.data, [...imaginary.data]], [[1, 1], ['né 猫'], [2, 4]]);
});

test('TF.js is found, and the model by a path, a URL or the module\'s own place', async t => {
  const { folder, load } = await convert(t, negation(t, [1])), server = await serve(folder);
  t.after(server.close);
  await assert.rejects(load(), /TF.js was not found/);
  for (const where of [folder, path.relative('.', folder), `${folder}/model.json`, pathToFileURL(folder), `${server.origin}/?v=1`]) {
    assert.equal((await (await load(where, { tf })).predict({ x: 2 })).y.data[0], -2);
  }
  fs.symlinkSync(path.resolve(require.resolve('@tensorflow/tfjs/package.json'), '../../..'), path.join(folder, 'node_modules'));
  fs.writeFileSync(path.join(folder, 'app.mjs'),
    "import { load } from './model.mjs'; console.log('got', (await (await load()).predict({ x: 2 })).y.data[0]);");
  assert.match(spawnSync(process.execPath, [path.join(folder, 'app.mjs')], { encoding: 'utf8' }).stdout, /got -2/);
});

for (const shards of ['stable', 'fixed']) {
  test(`a damaged ${shards} shard is named`, async t => {
    const source = writeRandomGraph(path.join(scratch(t), 'model.pb'), [300, 200]);
    const { folder, load } = await convert(t, source, `--shards=${shards}`, '--shard-size=500');
    const name = shardsOf(folder)[1], file = path.join(folder, name), whole = fs.readFileSync(file);
    const server = await serve(folder), fractions = [];
    t.after(server.close);
    const fails = why => assert.rejects(load(server.origin, { tf }), error => error.message.includes(name) && why.test(error.message));

    await load(server.origin, { tf, onProgress: fraction => fractions.push(fraction) });
    assert.ok(fractions.length > 3 && fractions.at(-1) === 1 && fractions.every((f, i) => i === 0 || f > fractions[i - 1]));
    fs.writeFileSync(file, whole.map((byte, i) => (i === 7 ? byte ^ 1 : byte)));
    await fails(/SHA-256/);
    fs.writeFileSync(file, '<!doctype html>');
    await fails(/15 bytes/);
    fs.rmSync(file);
    await fails(/404/);
    await assert.rejects(load(server.origin, { tf, signal: AbortSignal.abort() }), { name: 'AbortError' });
  });
}

test('digests are checked without crypto.subtle too, at every length of padding', async t => {
  const source = writeRandomGraph(path.join(scratch(t), 'model.pb'), [100]);
  const original = Object.getOwnPropertyDescriptor(globalThis, 'crypto');
  Object.defineProperty(globalThis, 'crypto', { value: {}, configurable: true });
  t.after(() => (original ? Object.defineProperty(globalThis, 'crypto', original) : delete globalThis.crypto));
  for (const size of [55, 56, 64, 400]) {
    const { folder, load } = await convert(t, source, '--shards=fixed', `--shard-size=${size}`);
    await load(undefined, { tf });
    fs.writeFileSync(path.join(folder, shardsOf(folder)[0]), Buffer.alloc(size));
    await assert.rejects(load(undefined, { tf }), /SHA-256/);
  }
});

test('a back end on which the model is wrong is not used unasked', async t => {
  const { load, backends } = await convert(t, recorded('keras/wrong_on_wasm_keras2.h5'), '--to=layers');
  assert.ok(!backends.includes('wasm'));
  await assert.rejects(load(undefined, { tf: { ready() {}, getBackend: () => 'wasm' } }), /wrong on the wasm back end/);
  await assert.rejects(load(undefined, { tf: { setBackend: () => false }, backend: 'webgl' }), /webgl back end does not work/);
});

test('an old module runs a retrained model, and refuses one of another shape', async t => {
  const source = path.join(scratch(t), 'model.pb'), weights = randomWeights(3, 1);
  const { folder, load } = await convert(t, writeRandomGraph(source, [3]));
  tf2js('convert', writeFrozenGraph(source, [weights]), folder, '--loader');
  assert.deepEqual((await (await load(folder, { tf })).predict({ x: 1 })).y.data, weights);
  tf2js('convert', writeRandomGraph(source, [4]), folder, '--loader');
  await assert.rejects(load(folder, { tf }), /convert again with --loader/);
});

test('converting without --loader removes the loader, but a file of the user\'s is never touched', async t => {
  const source = negation(t, [1]), { folder } = await convert(t, source), page = path.join(folder, 'index.html');
  const left = () => LOADER_FILES.filter(name => fs.existsSync(path.join(folder, name)));
  expectExit(1, ['convert', source, folder, '--max-bytes=1']);
  assert.deepEqual(left(), LOADER_FILES);
  expectExit(0, ['convert', source, folder], /loader has been removed/);
  assert.deepEqual(left(), []);

  fs.writeFileSync(page, 'mine');
  expectExit(0, ['convert', source, folder, '--loader'], /index.html: .*stays as it is/);
  tf2js('convert', source, folder);
  assert.deepEqual([left(), fs.readFileSync(page, 'utf8')], [['index.html'], 'mine']);
});

test('the declarations are those of this model, with and without the DOM', async t => {
  const { folder } = await convert(t, DEMO, '--labels=testdata/demo/labels.txt');
  const odd = await convert(t, writeGraph(scratch(t), g => g.op('Neg', [g.input('*/ "\u2028', [1])], { name: 'y' })));
  copyFolder(odd.folder, path.join(folder, 'odd'));
  const common = `
    import { load } from './model.mjs';
    import { load as loadOdd } from './odd/model.mjs';
    const model = await load('.', { onProgress: (fraction: number) => fraction });
    const { probabilities } = await model.predict({ image: [[1, 2], [3, 4]] });
    const found: [string, Float32Array, 4] = [probabilities.top[0].label, probabilities.data, probabilities.shape[1]];
    const { y } = await (await loadOdd()).predict({ '*/ "\\u2028': new Float32Array(1) });
    // @ts-expect-error
    y.top;
    // @ts-expect-error
    model.predict({ picture: [1] });
    // @ts-expect-error
    model.predict({ image: 'text' });`;
  for (const [lib, more] of [['es2022', ''], ['es2022,dom', 'model.predict({ image: new Image() }); load(new URL(""));']]) {
    fs.writeFileSync(path.join(folder, 'app.mts'), `${common}\n${more}`);
    const run = spawnSync(process.execPath, [require.resolve('typescript/bin/tsc'), '--noEmit', '--strict', '--skipDefaultLibCheck',
      '--module', 'nodenext', '--lib', lib, 'app.mts'], { cwd: folder, encoding: 'utf8' });
    assert.equal(run.status, 0, run.stdout);
  }
});
