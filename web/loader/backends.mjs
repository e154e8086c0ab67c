// Starts a TF.js back end: the one that was named, or the fastest that passes the model's self-test.
import { exampleValues } from './values.mjs';

// The cpu back end is last, as it is tried only where it has a chance.
const JUDGED_BACKENDS = ['wasm', 'webgl', 'webgpu', 'cpu'];
const CPU_HAS_A_CHANCE_MS = 5, MOST_TRIAL_RUNS = 5, TRIAL_BUDGET_MS = 150;

export async function startBackend(tf, backend, { backends }) {
  if (backend && !(await tf.setBackend(backend))) throw new Error(`the ${backend} back end does not work here`);
  await tf.ready();
  const current = tf.getBackend();
  if (backend || backends.includes(current)) return;
  if (JUDGED_BACKENDS.includes(current)) {
    throw new Error(`this model fails or is wrong on the ${current} back end; pass { backend: '${backends[0]}' }`);
  }
  console.warn(`tf2js has not judged the ${current} back end, so this model may be wrong on it. Pass { backend: 'auto' }, or name it to accept that.`);
}

/** src/loader/self_test.c records the test. */
function checkResults(results, test) {
  test.results.forEach(({ name, shape: wanted, values = [] }, i) => {
    const { shape, data } = results[i];
    if (wanted && `${shape}` !== `${wanted}`) throw new Error(`${name} has shape [${shape}], not [${wanted}]`);
    for (const [at, value, tolerance] of values) {
      if (!(Math.abs(data[at] - value) <= tolerance)) throw new Error(`${name} has ${data[at]} in place of ${value}`);
    }
  });
}

/** Gives the least time of a run. Each is checked, since a fault may show only in reused memory. */
async function timeSelfTest(engine, spec) {
  const values = exampleValues(spec), times = [];
  do {
    const start = performance.now(), results = await engine.run(values);
    times.push(performance.now() - start);
    checkResults(results, spec.selfTest);
  } while (times.length < MOST_TRIAL_RUNS && times.slice(1).reduce((a, b) => a + b, 0) < TRIAL_BUDGET_MS);
  return Math.min(...times.slice(1));
}

/** Each back end gets weights of its own, since a faulty one may spoil what is read back from it. */
async function tryBackend(tf, backend, spec, open) {
  let engine;
  try {
    if (!(await tf.setBackend(backend))) return { backend, problem: 'it does not start here' };
    engine = await open(spec.selfTest?.results);
    return { backend, ms: spec.selfTest ? await timeSelfTest(engine, spec) : Infinity };
  } catch (error) {
    return { backend, problem: String(/** @type {any} */ (error)?.message ?? error) };
  } finally {
    engine?.dispose();
  }
}

function candidatesFor(tf, { backends, selfTest }) {
  const present = JUDGED_BACKENDS.filter(backend => backends.includes(backend) && tf.findBackendFactory(backend));
  const safe = present.filter(backend => selfTest || !backend.startsWith('web'));
  if (safe.length < present.length) console.warn("This model has no self-test, so backend: 'auto' takes no GPU. A verified conversion records one.");
  return safe;
}

/** `open(outputs?)` builds the model on the current back end. Gives that engine, with the `trials`. */
export async function openOnBestBackend(tf, spec, open) {
  const trials = [];
  /** @type {any} */
  let best;
  for (const backend of candidatesFor(tf, spec)) {
    if (backend === 'cpu' && best?.ms > CPU_HAS_A_CHANCE_MS) break;
    const trial = await tryBackend(tf, backend, spec, open);
    trials.push(trial);
    if (!trial.problem && (!best || Number(trial.ms) < best.ms)) best = trial;
  }
  if (!best) {
    const found = trials.map(({ backend, problem }) => `; on ${backend}, ${problem}`).join('');
    throw new Error(`no back end here runs this model rightly${found}. Import one more of: ${spec.backends.join(', ')}`);
  }
  await tf.setBackend(best.backend);

  const engine = await open();
  function run(...args) {
    // The back end is one for the whole page, so other code may have changed it.
    const failed = trials.find(({ backend, problem }) => problem && backend === tf.getBackend());
    if (failed) throw new Error(`TF.js now uses ${failed.backend}, which failed this model's self-test; call tf.setBackend('${best.backend}')`);
    return engine.run(...args);
  }
  return { ...engine, run, trials };
}
