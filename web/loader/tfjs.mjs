// TF.js as the loader's engine.
import { fits, joined } from './common.mjs';

export const STALE = 'its inputs or outputs are not those that this model.mjs was written for; convert again with --loader';

export async function findTfjs() {
  if (globalThis['tf']?.loadGraphModel) return globalThis['tf'];
  try {
    // esbuild and webpack join the name, and only warn if the package is missing. Vite, which would fail, leaves it.
    const module = await import(/* @vite-ignore */ '@tensorflow/' + 'tfjs');
    return module.default ?? module;
  } catch (cause) {
    throw new Error('TF.js was not found. Install @tensorflow/tfjs, or import it and pass it, as Vite needs: load(url, { tf })', { cause });
  }
}

async function buildInTfjs(tf, spec, json, shards) {
  const weightSpecs = json.weightsManifest.flatMap(group => group.weights);
  const source = { load: async () => ({ ...json, weightSpecs, weightData: joined(shards).buffer }) };
  const loadIt = spec.call === 'predict' ? 'loadLayersModel' : 'loadGraphModel';
  if (!tf[loadIt]) throw new Error(`the option tf has no ${loadIt}; pass { tf: { ...core, ${loadIt} } }`);
  if (spec.call !== 'predict') return tf.loadGraphModel(source);

  const model = await tf.loadLayersModel(source);
  const agree = (ours, theirs) => ours.length === theirs.length &&
    ours.every(({ shape }, i) => !shape || fits(shape.map((size, axis) => theirs[i].shape[axis] ?? size), shape));
  if (agree(spec.inputs, model.inputs) && agree(spec.outputs, model.outputs)) return model;
  model.dispose();
  throw new Error(STALE);
}

function toTensor(tf, { data, shape, tensor }, dtype) {
  if (tensor) return tf.clone(tensor);
  if (dtype !== 'complex64') return tf.tensor(data, shape, dtype);
  return tf.tidy(() => tf.complex(...[0, 1].map(part => tf.tensor(data.filter((_, i) => i % 2 === part), shape))));
}

/** The back end may hand out its own storage, so this is a copy. */
const fromTensor = async tensor => ({ dtype: tensor.dtype, shape: [...tensor.shape], data: (await tensor.data()).slice() });

export async function openInTfjs(tf, spec, json, shards) {
  const { inputs, outputs, call } = spec, tfjsModel = await buildInTfjs(tf, spec, json, shards);
  const execute = tensors => (call === 'predict' ? tfjsModel.predictOnBatch(tensors)
    : tfjsModel[call](Object.fromEntries(inputs.map((input, i) => [input.name, tensors[i]])), outputs.map(output => output.name)));

  async function run(values, asTensors) {
    const fed = [];
    let results = [];
    try {
      inputs.forEach((input, i) => fed.push(toTensor(tf, values[i], input.dtype)));
      results = [await execute(fed)].flat();
      // A result may be an input or a weight itself, which the caller must not dispose of.
      return asTensors ? results.map(result => tf.clone(result)) : await Promise.all(results.map(fromTensor));
    } finally {
      tf.dispose([fed, results]);
    }
  }
  return { run, tf, tfjsModel, dispose: () => tfjsModel.dispose() };
}
