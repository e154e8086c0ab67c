// Loads the TF.js model in this folder, and runs it on plain values. model.d.mts describes the API.
import { openOnBestBackend, startBackend } from './loader/backends.mjs';
import { fits, naming } from './loader/common.mjs';
import { fetchJson, fetchShards, listShards, locate } from './loader/files.mjs';
import { adjusted } from './loader/options.mjs';
import { Model } from './loader/predictor.mjs';
import { STALE, findTfjs, openInTfjs } from './loader/tfjs.mjs';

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

/** The self-test belongs to the weights, so it comes from model.json. It lists its values by position. */
function selfTestOf({ tf2jsInterface: recorded }) {
  const namesIn = spec => JSON.stringify([spec.inputs, spec.outputs].map(side => side.map(({ name }) => name)));
  return recorded && namesIn(recorded) === namesIn(SPEC) ? recorded.selfTest : undefined;
}

export async function load(where, options = {}) {
  const here = import.meta.url; // Inside `new URL`, a bundler would take it for an asset.
  const url = await locate(where ?? new URL('model.json', here));
  const tf = options.tf ?? await findTfjs(), runtime = tf.startRuntime?.(options);
  const spec = adjusted(SPEC, options), isAuto = options.backend === 'auto';
  if (!runtime && !isAuto) await startBackend(tf, options.backend, spec);

  const [json, listed] = await naming(url.href, async () => {
    const parsed = await fetchJson(url, options);
    if (!hasOurInterface(parsed)) throw new Error(STALE);
    if (!parsed.tf2js) throw new Error('it has no record of its shards; convert it with tf2js');
    return [parsed, listShards(parsed, url)];
  });
  const shards = await fetchShards(listed, url, options);
  const open = (outputs = spec.outputs) => (runtime ? runtime.open(json, shards, spec) : openInTfjs(tf, { ...spec, outputs }, json, shards));
  spec.selfTest = selfTestOf(json);
  return new Model(spec, await naming(url.href, () => (isAuto && !runtime ? openOnBestBackend(tf, spec, open) : open())));
}
