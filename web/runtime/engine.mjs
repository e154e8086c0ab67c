// tf2js's executor as the loader's engine. packaging/wasm/runtime/model.c is the other side.
import { STORAGE, product } from '../loader/common.mjs';
import { Executor } from './instance.mjs';

function feed(executor, index, { dtype }, { data, shape }) {
  const { exports } = executor, dims = executor.put(new Uint8Array(Float64Array.from(shape).buffer));
  const address = exports.input_new(index, shape.length, dims);
  if (!address) return false;
  if (dtype === 'string') data.forEach((text, i) => exports.input_set_string(index, i, ...executor.putText(text)));
  else executor.view(STORAGE[dtype], address, data.length).set(data);
  return true;
}

function fetchOutput(executor, index) {
  const { exports } = executor, dtype = executor.text(exports.output_dtype(index));
  const shape = Array.from({ length: exports.output_rank(index) }, (_, axis) => exports.output_dim(index, axis));
  const address = exports.output_data(index), count = product(shape);
  if (dtype !== 'string') return { dtype, shape, data: executor.view(STORAGE[dtype], address, dtype === 'complex64' ? 2 * count : count).slice() };
  const spans = executor.view(Uint32Array, address, 2 * count);
  return { dtype, shape, data: Array.from({ length: count }, (_, i) => executor.text(spans[2 * i], spans[2 * i + 1])) };
}

/** Without a `spec`, the model's interface is the one that model.json records, else what its graph shows. */
export async function openInExecutor(compiled, threads, json, shards, spec) {
  const executor = await Executor.start(compiled), { exports } = executor;
  const failure = () => new Error(executor.text(exports.model_error()));
  json.weightsManifest?.flatMap(group => group.paths).forEach((path, i) => executor.files.set(`./${path}`, shards[i]));
  // The record of the shards has served its purpose.
  if (!exports.model_open(...executor.putText(JSON.stringify({ ...json, tf2js: undefined })), threads)) throw failure();
  executor.files.clear();

  const own = JSON.parse(executor.text(exports.model_interface()));
  const used = spec ?? json.tf2jsInterface ?? own;
  const [inputPlaces, outputPlaces] = ['inputs', 'outputs'].map(side => used[side].map(({ name }) => own[side].findIndex(tensor => tensor.name === name)));
  if ([...inputPlaces, ...outputPlaces].includes(-1)) throw new Error('its inputs or outputs are not those of its graph; convert it again');
  return { spec: used, ...runnerOf(executor, used.inputs, inputPlaces, outputPlaces) };
}

function runnerOf(executor, inputs, inputPlaces, outputPlaces) {
  let broken;
  function run(values) {
    if (broken) throw new Error(`load the model again, since an earlier call broke off: ${broken.message}`);
    try {
      if (values.every((value, i) => feed(executor, inputPlaces[i], inputs[i], value)) && executor.exports.model_run()) {
        return outputPlaces.map(place => fetchOutput(executor, place));
      }
    } catch (error) {
      executor.stop();
      throw (broken = error);
    }
    throw new Error(executor.text(executor.exports.model_error()));
  }
  function dispose() {
    executor.stop();
    executor = undefined;
  }
  return { run, dispose };
}
