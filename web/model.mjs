// Loads the TF.js model in this folder, and runs it on plain values. model.d.mts describes the API.
import { fits, naming } from './loader/common.mjs';
import { fetchJson, fetchShards, listShards, locate } from './loader/files.mjs';
import { Model } from './loader/predictor.mjs';
import { STALE, findTfjs, openInTfjs, startBackend } from './loader/tfjs.mjs';

/** @type {any} */
const SPEC = { /* tf2js puts the model's description here */ };

export const { inputs, outputs, labels, backends } = SPEC;

/** A bundled copy of this file may outlive the model that it was written for. */
function hasOurInterface(json) {
  if (json.format !== SPEC.format) return false;
  if (!json.signature) return true;
  const agree = (ours, theirs) => ours.length === Object.keys(theirs).length && ours.every(({ name, shape }) => {
    const dims = theirs[name]?.tensorShape?.dim?.map(dim => Number(dim.size));
    return Object.hasOwn(theirs, name) && (!dims || fits(dims, shape));
  });
  return agree(inputs, json.signature.inputs) && agree(outputs, json.signature.outputs);
}

export async function load(where, options = {}) {
  const here = import.meta.url; // Inside `new URL`, a bundler would take it for an asset.
  const url = await locate(where ?? new URL('model.json', here));
  const tf = options.tf ?? await findTfjs(), runtime = tf.startRuntime?.(options);
  if (!runtime) await startBackend(tf, options.backend, SPEC);

  const [json, listed] = await naming(url.href, async () => {
    const parsed = await fetchJson(url, options);
    if (!hasOurInterface(parsed)) throw new Error(STALE);
    if (!parsed.tf2js) throw new Error('it has no record of its shards; convert it with tf2js');
    return [parsed, listShards(parsed, url)];
  });
  const shards = await fetchShards(listed, url, options);
  return new Model(SPEC, await naming(url.href, () => (runtime ? runtime.open(json, shards, SPEC) : openInTfjs(tf, SPEC, json, shards))));
}
