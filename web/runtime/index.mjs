// tf2js/runtime: runs a TF.js graph model on tf2js's own executor. index.d.mts describes the API.
import { naming } from '../loader/common.mjs';
import { fetchJson, fetchShards, listShards, locate } from '../loader/files.mjs';
import { adjusted } from '../loader/options.mjs';
import { Model } from '../loader/predictor.mjs';
import { compileExecutor } from './compile.mjs';
import { openInExecutor } from './engine.mjs';

const USUAL_THREADS = 4; // A phone's other cores are slow ones, for which the rest would wait.

/** Starts compiling, so that this overlaps the model's download. The loader calls it on its `tf`. */
export function startRuntime(options) {
  const { threads, backend } = options;
  if (backend !== undefined && backend !== 'auto') throw new Error(`tf2js/runtime has no ${backend} back end; leave that option out`);
  if (threads !== undefined && !(Number.isInteger(threads) && threads > 0)) throw new Error('threads must be a whole number above 0');
  const isThreaded = globalThis.crossOriginIsolated === true && threads !== 1;
  const compiled = compileExecutor(isThreaded);
  compiled.catch(() => {}); // `open` reports it.
  const count = isThreaded ? threads ?? Math.min(navigator.hardwareConcurrency, USUAL_THREADS) : 1;
  return { open: async (json, shards, spec) => openInExecutor(await compiled, count, json, shards, spec) };
}

export async function load(where, options = {}) {
  if (where === undefined) throw new Error("pass the URL of the model's folder or of its model.json");
  const runtime = startRuntime(options), url = await locate(where);
  const [json, listed] = await naming(url.href, async () => {
    const parsed = await fetchJson(url, options);
    return [parsed, listShards(parsed, url)];
  });
  const shards = await fetchShards(listed, url, options);
  const engine = await naming(url.href, () => runtime.open(json, shards));
  try {
    return new Model(adjusted(engine.spec, options), engine);
  } catch (error) {
    engine.dispose();
    throw error;
  }
}
