// check fails just those layers models that real TF.js cannot load or run.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { editModel, writeForeignModel } from './models.mjs';
import { expectExit, scratch, tf2js } from './tool.mjs';

console.warn = () => {};
const tf = createRequire(import.meta.url)('@tensorflow/tfjs');

const layer = (class_name, config) => ({ class_name, config: { name: 'inner', ...config } });
const sequential = (...layers) => ({ class_name: 'Sequential', config: { name: 'model', layers } });

function functional(class_name, config, shape, edit = () => {}) {
  const layers = [
    { name: 'in', class_name: 'InputLayer', config: { name: 'in', batch_input_shape: [null, ...shape] }, inbound_nodes: [] },
    { name: 'out', class_name, config: { name: 'out', ...config }, inbound_nodes: [[['in', 0, 0, {}]]] },
  ];
  const model = { name: 'model', layers, input_layers: [['in', 0, 0]], output_layers: [['out', 0, 0]] };
  edit(model);
  return { class_name: 'Functional', config: model };
}

async function runInTfjs(topology) {
  const model = await tf.loadLayersModel(tf.io.fromMemory({ modelTopology: structuredClone(topology) }));
  model.predict(tf.ones([1, ...model.inputs[0].shape.slice(1)]));
  return model.weights.map(weight => ({ name: weight.originalName, shape: weight.shape, values: weight.read().dataSync() }));
}

const write = (t, model_config, weights) => writeForeignModel(scratch(t), { format: 'layers-model', modelTopology: { model_config }, weights });

const dense = edit => functional('Dense', { units: 2 }, [3], edit);
const POLICY = { module: 'keras', class_name: 'DTypePolicy', config: { name: 'float32' }, registered_name: null };
const CALL = { args: [{ class_name: '__keras_tensor__', config: { shape: [null, 3], dtype: 'float32', keras_history: ['in', 0, 0] } }], kwargs: {} };

const BROKEN = {
  'out: its inbound_nodes': dense(m => { m.layers[1].inbound_nodes = [CALL]; }),
  'in: it has batch_shape': dense(m => { m.layers[0].config = { name: 'in', batch_shape: [null, 3] }; }),
  "in: the input's dtype": dense(m => { m.layers[0].config.dtype = POLICY; }),
  "inner: the input's dtype": sequential(layer('Dense', { units: 2, dtype: POLICY, batch_input_shape: [null, 3] })),
  'inner: this first layer has no': sequential({ ...layer('Dense', { units: 2 }), build_config: { input_shape: [null, 3] } }),
  'model: input_layers': dense(m => { m.input_layers = ['in', 0, 0]; }),
  'input_layers or': dense(m => { m.input_layers = { image: ['in', 0, 0] }; }),
  'or output_layers': dense(m => { m.output_layers = [[['out', 0, 0]]]; }),
  'out: a setting is wrapped': functional('Conv2D', { filters: 2, kernel_size: { class_name: '__tuple__', config: { value: [1, 1] } } }, [3, 3, 1]),
  'out: it has reset_after': functional('Bidirectional', { layer: layer('GRU', { units: 2, reset_after: true }) }, [3, 2]),
};

test('the forms of Keras 3 on which TF.js throws are errors', async t => {
  for (const [message, topology] of Object.entries(BROKEN)) {
    await assert.rejects(runInTfjs(topology), Error, message);
    expectExit(1, ['check', write(t, topology, [])], new RegExp(`${message}.*Keras 3\n.*--to layers`));
  }
});

test('the forms of Keras 3 that TF.js takes are no errors', async t => {
  const topologies = [
    functional('Dense', { units: 2, dtype: POLICY }, [3]),
    dense(m => { m.layers[0].config.batch_shape = [null, 3]; }),
    sequential({ ...layer('Dense', { units: 2, input_dim: 3 }), inbound_nodes: [CALL] }),
    sequential(layer('Embedding', { input_dim: 4, output_dim: 2, input_length: 3, dtype: POLICY })),
  ];
  for (const topology of topologies) tf2js('check', write(t, topology, await runInTfjs(topology)));
});

const WRAPPING = {
  ConvLSTM2D: [{ filters: 2, kernel_size: [1, 1] }, [2, 3, 3, 1]],
  Bidirectional: [{ layer: layer('LSTM', { units: 2 }) }, [3, 2]],
  TimeDistributed: [{ layer: sequential(layer('Dense', { units: 3, input_dim: 2 })) }, [3, 2]],
  RNN: [{ cell: layer('StackedRNNCells', { cells: [layer('GRUCell', { units: 2 }), layer('LSTMCell', { units: 3 })] }) }, [3, 2]],
};

for (const [name, [config, shape]] of Object.entries(WRAPPING)) {
  test(`the weights within ${name} are checked under the names that TF.js gives them`, async t => {
    const topology = functional(name, config, shape), weights = await runInTfjs(topology);
    const folder = write(t, topology, weights);
    tf2js('check', folder);
    editModel(folder, model => { model.weightsManifest[0].weights.at(-1).name += '_2'; });
    expectExit(1, ['check', folder], new RegExp(`the manifest has no weight ${weights.at(-1).name}\n`));
  });
}
