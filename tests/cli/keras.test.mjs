// Keras files that are refused, and layers models in real TF.js: training them and reading them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { Runtimes, serve } from '../tfjs/runtimes.mjs';
import { fromCase, mismatch, readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { convertedText, fileWith, recorded } from './recorded.mjs';
import { expectExit, readJson, scratch, tf2js } from './tool.mjs';

tf.enableProdMode();

const model = name => recorded(`keras/${name}`);
const tensorsOf = named => Object.fromEntries(Object.entries(named).map(([name, t]) => [name, fromCase(t)]));

function asLayers(t, name, ...args) {
  const out = scratch(t);
  return { out, ...tf2js('convert', model(name), out, '--to=layers', '--require-verify', ...args) };
}

async function load(t, folder) {
  const server = await serve(folder);
  t.after(server.close);
  return tf.loadLayersModel(`${server.origin}/model.json`);
}

/** Saves as TF.js itself does. */
async function save(net, folder) {
  await net.save(tf.io.withSaveHandler(async ({ weightSpecs, weightData, ...rest }) => {
    const weightsManifest = [{ paths: ['weights.bin'], weights: weightSpecs }];
    fs.writeFileSync(path.join(folder, 'weights.bin'), Buffer.from(weightData));
    fs.writeFileSync(path.join(folder, 'model.json'), JSON.stringify({ ...rest, weightsManifest }));
    return {};
  }), { includeOptimizer: true });
}

/** Demands that `tf2js run` gives what the model predicts in TF.js. */
function assertRunsAlike(t, net, folder, inputs) {
  const work = scratch(t);
  const plain = tensor => ({ dtype: tensor.dtype, shape: tensor.shape, values: Array.from(tensor.dataSync()) });
  const feeds = net.inputNames.map((name, i) => {
    writeTensor(path.join(work, `in${i}.npy`), plain(inputs[i]));
    return `--feed=${name}=${path.join(work, `in${i}.npy`)}`;
  });
  tf2js('run', folder, ...feeds, ...net.outputNames.map(name => `--fetch=${name}=${path.join(work, name)}.npy`));
  [net.predict(inputs)].flat().forEach((wanted, i) => {
    const name = net.outputNames[i];
    assert.ok(!mismatch(readTensor(path.join(work, `${name}.npy`)), plain(wanted), 2e-4), name);
  });
}

for (const name of ['classifier_keras2.h5', 'classifier_keras3.keras']) {
  test(`${name} goes on training in TF.js`, async t => {
    const net = await load(t, asLayers(t, name).out);
    const kernel = layer => net.getLayer(layer).getWeights()[0].arraySync();
    const before = { frozen: kernel('frozen_conv'), head: kernel('head') };
    const images = tf.randomNormal([12, 4, 4, 1], 0, 1, 'float32', 1);
    const labels = tf.oneHot(tf.range(0, 12, 1, 'int32').mod(3).toInt(), 3);
    net.compile({ optimizer: tf.train.adam(0.02), loss: 'categoricalCrossentropy' });
    const { loss } = (await net.fit(images, labels, { epochs: 40, shuffle: false, verbose: 0 })).history;
    assert.ok(loss.at(-1) < loss[0] / 2, `the loss went from ${loss[0]} to ${loss.at(-1)}`);
    assert.deepEqual(kernel('frozen_conv'), before.frozen);
    assert.notDeepEqual(kernel('head'), before.head);

    const tuned = scratch(t);
    await save(net, tuned);
    assertRunsAlike(t, net, tuned, [images]);
  });
}

test('a masked recurrent model goes on training in TF.js', async t => {
  const net = await load(t, asLayers(t, 'masked_text_keras3.keras').out);
  const ids = tf.tensor([[1, 2, 0, 0, 0], [4, 3, 1, 2, 0]], [2, 5], 'int32');
  net.compile({ optimizer: tf.train.adam(0.05), loss: 'meanSquaredError' });
  const { loss } = (await net.fit(ids, tf.tensor([[1, -1], [-1, 1]]), { epochs: 15, verbose: 0 })).history;
  assert.ok(loss.at(-1) < loss[0] / 2, `the loss went from ${loss[0]} to ${loss.at(-1)}`);
});

test('a layers model is read with the meanings that TF.js gives it', async t => {
  const { layers } = tf;
  const [image, ids] = [tf.input({ shape: [4, 4, 2] }), tf.input({ shape: [3], dtype: 'int32' })];
  const words = layers.embedding({ inputDim: 4, outputDim: 2, maskZero: true }).apply(ids);
  const both = layers.bidirectional({ layer: layers.gru({ units: 2, returnSequences: true }) }).apply(words);
  const cells = [layers.lstmCell({ units: 2 }), layers.simpleRNNCell({ units: 3 })];
  const code = layers.rnn({ cell: cells }).apply(both);
  const inner = tf.sequential({ layers: [layers.dense({ units: 2, inputShape: [4], activation: 'hardSigmoid' })] });
  const net = tf.model({
    inputs: [image, ids],
    outputs: [
      layers.upSampling2d({ interpolation: 'bilinear' }).apply(image),
      layers.depthwiseConv2d({ kernelSize: 2, dilationRate: 2 }).apply(image),
      layers.conv2d({ filters: 2, kernelSize: 2, dataFormat: 'channelsFirst' }).apply(image),
      layers.timeDistributed({ layer: inner }).apply(both),
      // The mask of the words is still lying about when this runs.
      layers.lstm({ units: 2 }).apply(layers.repeatVector({ n: 3 }).apply(code)),
    ],
  });
  const folder = scratch(t);
  await save(net, folder);
  const inputs = [tf.randomNormal([2, 4, 4, 2], 0, 1, 'float32', 2), tf.tensor([[1, 0, 3], [2, 2, 0]], [2, 3], 'int32')];
  assertRunsAlike(t, net, folder, inputs);
  tf2js('convert', folder, scratch(t), '--require-verify');
});

test('a layers model can be written again, with smaller weights', t => {
  const out = scratch(t);
  tf2js('convert', asLayers(t, 'classifier_keras2.h5').out, out, '--to=layers', '--quantize=float16');
  const weights = readJson(out, 'model.json').weightsManifest.flatMap(group => group.weights);
  assert.equal(weights.find(({ name }) => name === 'head/kernel').quantization.dtype, 'float16');
  tf2js('check', out);
});

test('shared layers stay shared, and regularizers get the name that TF.js has', t => {
  const layersOf = name => readJson(asLayers(t, name).out, 'model.json').modelTopology.model_config.config.layers;
  assert.equal(layersOf('nested_keras3.keras').find(layer => layer.name === 'dense').inbound_nodes.length, 4);
  const { config } = layersOf('classifier_keras3.keras').at(-1);
  assert.deepEqual(config.kernel_regularizer, { class_name: 'L1L2', config: { l1: 0, l2: 1e-4 } });
});

test('layers that are wrong on wasm are warned of, and refused if wasm is asked for', async t => {
  const { out, stderr } = asLayers(t, 'wrong_on_wasm_keras2.h5');
  for (const op of ['Conv3DTranspose', 'MaxPool3D', 'Prelu']) assert.match(stderr, new RegExp(`${op} on wasm`));
  expectExit(3, ['convert', model('wrong_on_wasm_keras2.h5'), scratch(t), '--to=layers', '--backends=wasm'], /--to graph/);

  const c = readJson(model('wrong_on_wasm_keras2_h5.case.json'));
  const runtimes = await Runtimes.start(path.dirname(out));
  t.after(() => runtimes.stop());
  for (const backend of ['cpu', 'wasm']) {
    const { outputs } = await runtimes.predict(path.basename(out), { backend, layers: true, feeds: tensorsOf(c.inputs) });
    const wrong = Object.values(tensorsOf(c.outputs)).map((wanted, i) => Boolean(mismatch(outputs[i], wanted, 2e-4)));
    assert.deepEqual(wrong, Array(3).fill(backend === 'wasm'));
  }
});

test("tensorflowjs_converter's Keras flags give a layers model", t => {
  const out = scratch(t);
  tf2js('--input_format=keras', model('classifier_keras3.h5'), out);
  assert.equal(readJson(out, 'model.json').format, 'layers-model');
});

test('.h5 and .keras files of one model give the same weights', t => {
  const weightsOf = name => JSON.parse(convertedText(t, model(name), '--to=layers')).weightsManifest;
  for (const version of [2, 3]) {
    assert.deepEqual(weightsOf(`classifier_keras${version}.h5`), weightsOf(`classifier_keras${version}.keras`));
  }
});

for (const [file, message] of [
  ['custom.h5', /magnitude is a Lambda layer.*mine is a custom.*Attention[^]*load_model[^]*model\.export/],
  ['only.weights.h5', /only weights, without the model/],
  ['external_link.h5', /kernel points outside the file/],
  ['external_storage.h5', /kernel points outside the file/],
]) {
  test(`${file} is refused`, t => {
    expectExit(3, ['convert', `testdata/keras/${file}`, scratch(t)], message);
  });
}

test('a file that is cut short is refused', t => {
  for (const name of ['masked_series_keras2.h5', 'masked_series_keras3.keras']) {
    const bytes = fs.readFileSync(model(name));
    for (const share of [0.01, 0.3, 0.6, 0.99]) {
      expectExit(3, ['inspect', fileWith(t, bytes.subarray(0, bytes.length * share), name)], new RegExp(name));
    }
  }
});

test('a layers model that TF.js could not load is refused by layer', t => {
  const { out } = asLayers(t, 'classifier_keras2.h5');
  const original = fs.readFileSync(path.join(out, 'model.json'), 'utf8');
  for (const [from, to, message] of [
    ['"L1L2"', '"L2"', /head: TF.js has no L2/],
    ['"softmax"', '"exponential"', /head: TF.js does not have its activation/],
    ['"head/bias"', '"head/offset"', /needs the weight head\/bias/],
    ['"units":3', '"units":4', /head: its kernel has the shape/],
  ]) {
    fs.writeFileSync(path.join(out, 'model.json'), original.replace(from, to));
    expectExit(3, ['convert', out, scratch(t)], message);
  }
});

test('--to layers takes only Keras models, whole', t => {
  expectExit(3, ['convert', 'testdata/demo/shapes.pb', scratch(t), '--to=layers'], /has no layers/);
  expectExit(2, ['convert', model('classifier_keras2.h5'), scratch(t), '--to=layers', '--outputs=flatten'], /--to graph/);
});
