// The loader's tensors, warm-up and choice of back end. tests/browser has the GPU's.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import test from 'node:test';
import { convert, negation, open, tf } from './loaded.mjs';
import { recorded } from './recorded.mjs';
import { readJson } from './tool.mjs';

createRequire(import.meta.url)('@tensorflow/tfjs-backend-wasm');
const DEMO = 'testdata/demo/shapes.pb';

test('tensors go in and come out, and none is left or freed too soon', async t => {
  const model = await open(t, negation(t, [-1, 2])), before = tf.memory().numTensors;
  const x = tf.tensor([1, 2]), pending = model.predict({ x }, { tensors: true });
  x.dispose();
  const { y } = await pending;
  assert.deepEqual([await y.array(), [...(await model.predict({ x: y })).y.data]], [[[-1, -2]], [1, 2]]);
  for (const [wrong, message] of [[tf.zeros([3]), /input x: its shape must be \[\?,2\]/], [tf.zeros([2], 'int32'), /must be float32, not int32/]]) {
    await assert.rejects(model.predict({ x: wrong }), message);
    wrong.dispose();
  }
  y.dispose();
  assert.equal(tf.memory().numTensors, before);
});

test('a warm-up leaves the carried state alone', async t => {
  const model = await open(t, recorded('graph/stateful_lstm'), '--state=io'), inputs = model.exampleInputs();
  const first = await model.predict(inputs);
  await model.reset();
  await model.warmUp();
  assert.deepEqual(await model.predict(inputs), first);
  assert.notDeepEqual(await model.predict(inputs), first);
});

for (const [source, ...args] of [[DEMO, '--quantize=uint8'], [recorded('keras/merging_keras2.h5'), '--to=layers'],
  [recorded('control/tables.pb'), '--outputs=out0,out1,out2,out3'], [recorded('keras/recurrent_keras2.h5')]]) {
  test(`sound back ends pass the self-test of ${source.split('/').pop()}`, async t => {
    const { load, folder } = await convert(t, source, ...args), { trials, backend } = await load(undefined, { tf, backend: 'auto' });
    assert.ok(readJson(folder, 'model.json').tf2jsInterface.selfTest);
    assert.deepEqual(trials.filter(trial => trial.problem && trial.backend !== 'webgl'), []);
    assert.equal(backend, trials.filter(trial => trial.ms).sort((a, b) => a.ms - b.ms)[0].backend);
  });
}

test('the self-test of a text model holds only ASCII, which is all that TF.js splits rightly', async t => {
  const { load, folder } = await convert(t, recorded('string/splits.pb'));
  assert.match(readJson(folder, 'model.json').tf2jsInterface.selfTest.inputs[0].values[0], /^[ -~]{30,}$/);
  const { trials } = await load(undefined, { tf, backend: 'auto' });
  assert.deepEqual(trials.filter(trial => trial.problem && trial.backend !== 'webgl'), []);
});

test('the self-test sees a fault in a detector that finds nothing either way', async t => {
  const { load } = await convert(t, 'testdata/pictures/detector.pb', '--outputs=detection_boxes,num_detections');
  const kernel = tf.getKernel('FusedConv2D', 'wasm'), unrectified = args => kernel.kernelFunc({ ...args, attrs: { ...args.attrs, activation: 'linear' } });
  t.mock.method(console, 'warn', () => {});
  t.after(() => tf.registerKernel(kernel));
  tf.registerKernel({ ...kernel, kernelFunc: unrectified });
  assert.equal((await load(undefined, { tf, backend: 'auto' })).backend, 'cpu');
});

test('auto fails if no back end is right', async t => {
  const { load } = await convert(t, DEMO), kernels = ['cpu', 'wasm'].map(backend => tf.getKernel('Softmax', backend));
  t.mock.method(console, 'warn', () => {});
  t.after(() => kernels.forEach(kernel => tf.registerKernel(kernel)));
  kernels.forEach(kernel => tf.registerKernel({ ...kernel, kernelFunc: () => { throw new Error('lost'); } }));
  await assert.rejects(load(undefined, { tf, backend: 'auto' }), /no back end here runs this model rightly; on wasm, lost.*on cpu, lost/);
});

test('a back end that was not judged is taken with a warning, or by name', async t => {
  const { load } = await convert(t, DEMO), warn = t.mock.method(console, 'warn', () => {});
  const warnings = () => warn.mock.calls.filter(call => /has not judged the own back end/.test(call.arguments[0])).length;
  tf.registerBackend('own', tf.findBackendFactory('cpu'), 0);
  tf.copyRegisteredKernels('cpu', 'own');
  await load(undefined, { tf, backend: 'own' });
  assert.equal(warnings(), 0);
  await load(undefined, { tf });
  assert.equal(warnings(), 1);
  assert.notEqual((await load(undefined, { tf, backend: 'auto' })).backend, 'own');
});
