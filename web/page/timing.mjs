// Runs the model on each back end, and fills the page's table.
import { byId, element, messageOf } from './dom.mjs';

const TABLE_ORDER = ['webgl', 'webgpu', 'wasm', 'cpu'];
// wasm goes first, since the others of any speed begin by compiling shaders.
const RUN_ORDER = ['wasm', 'webgl', 'webgpu', 'cpu'];
// The cpu back end is tens of times slower than the others, and freezes the page meanwhile.
const TOO_SLOW_FOR_CPU_MS = 100;
const MOST_TIMED_RUNS = 9, TIMING_BUDGET_MS = 500;

const firstRuns = new Map();
const breathe = () => new Promise(resolve => setTimeout(resolve, 20));
const showTime = ms => `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
const showDifference = gap => (gap === 0 ? 'none' : gap.toExponential(0));

/** The largest difference, relative to the largest value of its output. */
function difference(results, reference) {
  return Math.max(...Object.entries(reference).map(([name, { data }]) => {
    let gap = 0, size = 0;
    data.forEach((value, i) => {
      const other = results[name].data[i];
      if (!Object.is(value, other)) gap = Math.max(gap, typeof value === 'string' ? Infinity : Math.abs(value - other));
      if (Number.isFinite(value)) size = Math.max(size, Math.abs(value));
    });
    return gap / (size || 1);
  }));
}

async function timeOnce(model, values) {
  await breathe();
  await model.reset();
  const start = performance.now(), results = await model.predict(values);
  return { results, ms: performance.now() - start };
}

async function medianTime(model, values) {
  const times = [];
  while (times.length < MOST_TIMED_RUNS && times.reduce((a, b) => a + b, 0) < TIMING_BUDGET_MS) times.push((await timeOnce(model, values)).ms);
  return times.sort((a, b) => a - b)[times.length >> 1];
}

function showRow(backend, ...cells) {
  byId(`row-${backend}`).replaceChildren(element('td', {}, backend),
    ...cells.map(cell => element('td', cells.length === 1 ? { colSpan: 3, className: 'note' } : {}, cell)));
}

export function clearRows(backends) {
  for (const backend of backends) showRow(backend, ...(firstRuns.has(backend) ? [showTime(firstRuns.get(backend)), '–', '–'] : ['not run yet']));
}

/**
 * Hands the results of the first back end that works to `onResults`, and shows how far the others are from them.
 * If there is an `insist`, a slow run on cpu waits for a click, which calls it.
 */
export async function runEverywhere({ tf, model, backends }, values, onResults, insist) {
  let reference, failure, lastTime = 0;
  backends.forEach(backend => showRow(backend, 'waiting…'));
  for (const backend of backends) {
    if (insist && backend === 'cpu' && lastTime > TOO_SLOW_FOR_CPU_MS) {
      showRow(backend, element('button', { onclick: insist }, 'Slow: run anyway'));
      continue;
    }
    showRow(backend, 'running…');
    try {
      await tf.setBackend(backend);
      const { results, ms } = await timeOnce(model, values), gap = reference ? showDifference(difference(results, reference)) : 'reference';
      if (!firstRuns.has(backend)) firstRuns.set(backend, ms);
      if (!reference) onResults(reference = results);
      lastTime = await medianTime(model, values);
      showRow(backend, showTime(firstRuns.get(backend)), showTime(lastTime), gap);
    } catch (error) {
      // The loader refuses an input before any back end sees it.
      if (messageOf(error).startsWith('input ')) throw error;
      failure ??= error;
      showRow(backend, messageOf(error));
    }
  }
  if (!reference) throw failure;
}

/** Gives those that can run the model here, in the order to run them. */
export async function findBackends(tf, right) {
  const usable = [];
  for (const backend of TABLE_ORDER) {
    byId('backends').append(element('tr', { id: `row-${backend}` }));
    const works = right.includes(backend) && tf.findBackendFactory(backend) && await tf.setBackend(backend);
    showRow(backend, works ? 'not run yet' : right.includes(backend) ? 'not available here' : 'cannot run this model');
    if (works) usable.push(backend);
  }
  return RUN_ORDER.filter(backend => usable.includes(backend));
}
