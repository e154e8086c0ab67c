// TF.js as the loader's engine.
import { fits, joined } from './common.mjs';

export const STALE = 'its inputs or outputs are not those that this model.mjs was written for; convert again with --loader';
const JUDGED_BACKENDS = ['cpu', 'wasm', 'webgl', 'webgpu'];

export async function findTfjs() {
  if (globalThis['tf']?.loadGraphModel) return globalThis['tf'];
  try {
    const module = await import('@tensorflow/tfjs');
    return module.default ?? module;
  } catch (cause) {
    throw new Error('TF.js was not found. Install @tensorflow/tfjs, or pass it: load(url, { tf })', { cause });
  }
}

export async function startBackend(tf, backend, { backends }) {
  if (backend && !(await tf.setBackend(backend))) throw new Error(`the ${backend} back end does not work here`);
  await tf.ready();
  const current = tf.getBackend();
  if (!backend && JUDGED_BACKENDS.includes(current) && !backends.includes(current)) {
    throw new Error(`this model fails or is wrong on the ${current} back end; pass { backend: '${backends[0]}' }`);
  }
}

async function buildInTfjs(tf, spec, json, shards) {
  const weightSpecs = json.weightsManifest.flatMap(group => group.weights);
  const source = { load: async () => ({ ...json, weightSpecs, weightData: joined(shards).buffer }) };
  if (spec.call !== 'predict') return tf.loadGraphModel(source);

  const model = await tf.loadLayersModel(source);
  const agree = (ours, theirs) => ours.length === theirs.length &&
    ours.every(({ shape }, i) => !shape || fits(shape.map((size, axis) => theirs[i].shape[axis] ?? size), shape));
  if (agree(spec.inputs, model.inputs) && agree(spec.outputs, model.outputs)) return model;
  model.dispose();
  throw new Error(STALE);
}

function toTensor(tf, { data, shape }, dtype) {
  if (dtype !== 'complex64') return tf.tensor(data, shape, dtype);
  return tf.tidy(() => tf.complex(...[0, 1].map(part => tf.tensor(data.filter((_, i) => i % 2 === part), shape))));
}

/** The back end may hand out its own storage, so this is a copy. */
const fromTensor = async tensor => ({ dtype: tensor.dtype, shape: [...tensor.shape], data: (await tensor.data()).slice() });

export async function openInTfjs(tf, spec, json, shards) {
  const { inputs, outputs, call } = spec, tfjsModel = await buildInTfjs(tf, spec, json, shards);
  const execute = tensors => (call === 'predict' ? tfjsModel.predictOnBatch(tensors)
    : tfjsModel[call](Object.fromEntries(inputs.map((input, i) => [input.name, tensors[i]])), outputs.map(output => output.name)));

  async function run(values) {
    const fed = [];
    let results = [];
    try {
      inputs.forEach((input, i) => fed.push(toTensor(tf, values[i], input.dtype)));
      results = [await execute(fed)].flat();
      return await Promise.all(results.map(fromTensor));
    } finally {
      tf.dispose([fed, results]);
    }
  }
  return { run, tfjsModel, dispose: () => tfjsModel.dispose() };
}
