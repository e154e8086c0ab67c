// Cutting refused layers out of Keras models, dictionary keys, and files that lack a part.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { serve } from '../tfjs/runtimes.mjs';
import { fromCase, mismatch, readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { copyOf, recorded } from './recorded.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

tf.enableProdMode();

/** A model's path, and the tensors that Keras gave it and computed, by name. */
function fixture(name) {
  const { inputs, outputs } = readJson(`testdata/keras/${name}.json`);
  const tensors = Object.entries({ ...inputs, ...outputs }).map(([key, tensor]) => [key, fromCase(tensor)]);
  return { model: `testdata/keras/${name}`, ...Object.fromEntries(tensors) };
}

function converted(t, model, ...args) {
  const out = scratch(t);
  tf2js('convert', model, out, '--require-verify', ...args);
  return out;
}

function assertRuns(t, model, feeds, fetch, wanted) {
  const work = scratch(t);
  const args = Object.entries(feeds).map(([name, tensor], i) => {
    writeTensor(path.join(work, `${i}.npy`), tensor);
    return `--feed=${name}=${path.join(work, `${i}.npy`)}`;
  });
  tf2js('run', model, ...args, `--fetch=${fetch}=${path.join(work, 'out.npy')}`);
  assert.ifError(mismatch(readTensor(path.join(work, 'out.npy')), wanted, 2e-4) || null);
}

const timesIn = (text, word) => text.split(word).length - 1;

for (const [name, shape] of [['cut_keras2.h5', '[?,3]'], ['cut_keras3.keras', '']]) {
  const { model, in0, first, mine, head } = fixture(name);

  test(`${name} is refused whole, naming its custom layer once`, t => {
    for (const args of [['convert', model, scratch(t)], ['convert', model, scratch(t), '--to=layers'], ['run', model]]) {
      assert.equal(timesIn(expectExit(3, args, /--inputs/).stderr, 'mine is a custom'), 1);
    }
  });

  test(`${name} converts before and after its custom layer`, t => {
    assertRuns(t, converted(t, model, '--outputs=first'), { in0 }, 'first', first);
    const cut = 'block/mine/call_1';
    assertRuns(t, converted(t, model, `--inputs=${cut}${shape}`), { [cut]: mine }, 'head', head);
    expectExit(3, ['convert', model, scratch(t), '--inputs=first'], /mine is a custom/);
  });
}

test('a cut asks for the shape that the file lacks', t => {
  const { model } = fixture('cut_keras2.h5');
  expectExit(2, ['convert', model, scratch(t), '--inputs=block/mine/call_1'], /does not give the shape[^]*call_1\[/);
  expectExit(3, ['convert', model, scratch(t), '--inputs=block/mine/call_1[?,5]'], /inner: its kernel has the shape/);
});

test('inspect shows the model around a refused layer', () => {
  const { model } = fixture('cut_keras3.keras');
  const report = tf2jsJson('inspect', model);
  assert.equal(report.convertible, false);
  assert.equal(report.ops.MatMul, 3);
  assert.deepEqual(report.outputs.map(({ name }) => name), ['head']);
  assert.equal(tf2jsJson('inspect', model, '--outputs=first').convertible, true);
  assert.match(tf2js('inspect', model, '--ir').stdout, /block\/mine[^]*head/);
});

test('layers refused for a setting are named together, and the suggested cut works', t => {
  const { model, tokens, pool } = fixture('cut_text.keras');
  const { stderr } = expectExit(3, ['convert', model, scratch(t)], /tokens: .*function for standardize/);
  assert.match(stderr, /salted: Hashing with a salt/);

  const advice = expectExit(3, ['convert', model, scratch(t), '--outputs=pool']).stderr;
  assert.doesNotMatch(advice, /salted/);
  const [, name] = /after it with --inputs (\w+)/.exec(advice);
  assertRuns(t, converted(t, model, '--outputs=pool', '--inputs', name), { tokens }, 'pool', pool);
});

for (const name of ['dictionaries_keras2.h5', 'dictionaries_keras3.keras']) {
  test(`${name} answers to its keys and to its layers' names`, async t => {
    const { model, item, query, score, right } = fixture(name);
    const out = converted(t, model);
    const { signature } = readJson(out, 'model.json');
    assert.deepEqual([signature.inputs, signature.outputs].map(Object.keys), [['in0', 'in1'], ['right', 'left']]);
    for (const source of [model, out]) {
      assertRuns(t, source, { item }, 'score', score);
      assertRuns(t, source, { in0: item }, 'left', score);
      assertRuns(t, source, { query }, 'right', right);
    }

    const server = await serve(out);
    t.after(server.close);
    const net = await tf.loadGraphModel(`${server.origin}/model.json`);
    const x = tf.tensor(item.values, item.shape);
    for (const [feed, fetch] of [['item', 'score'], ['in0', 'left']]) {
      const y = net.execute({ [feed]: x }, fetch);
      assert.ifError(mismatch({ dtype: y.dtype, shape: y.shape, values: Array.from(y.dataSync()) }, score, 2e-4) || null);
    }
  });
}

test('sharded weights are found from their index, and stay inside their folder', t => {
  tf2js('inspect', recorded('keras/sharded/model.weights.json'));

  const folder = copyOf(t, 'keras/sharded');
  const index = path.join(folder, 'model.weights.json'), original = fs.readFileSync(index, 'utf8');
  fs.writeFileSync(index, original.replace('model_00001', '../model_00001'));
  expectExit(3, ['inspect', folder], /outside its folder/);
  fs.writeFileSync(index, original);
  fs.rmSync(path.join(folder, 'model_00001.weights.h5'));
  expectExit(3, ['inspect', folder], /model_00001.weights.h5/);
  fs.rmSync(path.join(folder, 'config.json'));
  expectExit(3, ['inspect', index], /without the model[^]*load_weights/);
});
