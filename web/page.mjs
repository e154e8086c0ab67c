// The script of index.html. Whatever comes from the model goes into the page as text nodes only.

// Used unless there is a copy beside the page.
const TFJS = {
  folder: 'https://cdn.jsdelivr.net/npm/@tensorflow/tfjs@4.22.0/dist/',
  file: 'tf.min.js',
  integrity: 'sha384-vE8hbVJ4lezako5rlvE7bY0BVzWlFhZncPlckrqNwcUQpVtgbENTgZ8TBbnPjZre',
};
const WASM = {
  folder: 'https://cdn.jsdelivr.net/npm/@tensorflow/tfjs-backend-wasm@4.22.0/dist/',
  file: 'tf-backend-wasm.min.js',
  integrity: 'sha384-8zJmraBl5B7v26aoZux6x4HhlWKyW2wD1RVC4LUkQxHS99ATPEvmsTL6D44t0Acv',
};
const WEBGPU = {
  folder: 'https://cdn.jsdelivr.net/npm/@tensorflow/tfjs-backend-webgpu@4.22.0/dist/',
  file: 'tf-backend-webgpu.min.js',
  integrity: 'sha384-0cz8Hmjyhn7MyeyzI7MSTOuEdxiSNiwpDDPakM6XjdtC/Fb5/qRxkmLrTJROQqjQ',
};
const BACKENDS = ['webgl', 'webgpu', 'wasm', 'cpu'];
// The cpu back end is tens of times slower than the others, and freezes the page meanwhile.
const TOO_SLOW_FOR_CPU_MS = 100;
const MOST_TIMED_RUNS = 9, TIMING_BUDGET_MS = 500, SHOWN_VALUES = 24;
const SMALLEST_SIDE = 16, SAMPLE_SIDE = 224, SAMPLE_LENGTH = 8;

/** @returns {any} */
const byId = id => document.getElementById(id);
const breathe = () => new Promise(resolve => setTimeout(resolve, 20));
const showNumber = value => (typeof value === 'number' ? String(Number(value.toPrecision(5))) : JSON.stringify(value));
const showTime = ms => `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
const showDifference = gap => (gap === 0 ? 'none' : gap.toExponential(0));
const messageOf = error => String(error?.message ?? error);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function card({ name, dtype, shape }, ...children) {
  const type = `${dtype}[${shape?.map(size => size ?? '?').join(',') ?? '*'}]`;
  return element('article', {}, element('h3', {}, name, element('small', {}, type)), ...children);
}

// TF.js

const addScript = properties => new Promise(resolve => document.head.append(
  element('script', { ...properties, onload: () => resolve(true), onerror: () => resolve(false) })));

/** Gives the folder that it came from, or null. A server may answer a missing file with a page. */
async function loadLibrary({ folder, file, integrity }, isThere) {
  if (await addScript({ src: file }) && isThere()) return './';
  return await addScript({ crossOrigin: 'anonymous', integrity, src: folder + file }) ? folder : null;
}

async function loadTfjs() {
  if (!(await loadLibrary(TFJS, () => window['tf']))) {
    throw new Error(`TF.js could not be downloaded. To work offline, put ${TFJS.file} beside this page.`);
  }
  const tf = window['tf'], folder = await loadLibrary(WASM, () => tf.wasm);
  if (folder) tf.wasm.setWasmPaths(folder);
  if ('gpu' in navigator) await loadLibrary(WEBGPU, () => tf.findBackendFactory('webgpu'));
  return tf;
}

// Inputs. A field is { name, view, sample(), value() }.

/** The loader takes an image wherever one fits, but a series such as [?,10,1] should not invite one. */
function suggestsImage(input) {
  const { image, dtype, shape } = input;
  if (!image || !shape) return false;
  const sides = [image.height, image.width];
  if (shape.length === 4) return sides.every(side => side === null || side >= SMALLEST_SIDE);
  if (sides.every(side => side === null)) return image.channels === 3;
  return sides.every(side => side >= SMALLEST_SIDE) && (image.rank === 3 || dtype === 'float32');
}

function drawSample() {
  const canvas = element('canvas', { width: SAMPLE_SIDE, height: SAMPLE_SIDE }), context = canvas.getContext('2d');
  const hue = 360 * Math.random(), middle = SAMPLE_SIDE / 2;
  context.fillStyle = `hsl(${hue} 45% 16%)`;
  context.fillRect(0, 0, SAMPLE_SIDE, SAMPLE_SIDE);
  context.fillStyle = `hsl(${hue + 150} 85% 72%)`;
  context.arc(middle, middle, middle * (0.45 + 0.2 * Math.random()), 0, 2 * Math.PI);
  context.fill();
  return canvas.toDataURL();
}

function imageField(input, onChange) {
  const image = element('img', { alt: 'The input image', src: drawSample() });
  // A file input takes drops by itself, so it is stretched over the whole area.
  const picker = element('input', { type: 'file', accept: 'image/*' });
  const hint = element('span', { className: 'note' }, 'Drop an image here, or click to choose one');
  const batch = (input.image.batched && input.shape[0]) || 1;
  const show = url => {
    URL.revokeObjectURL(image.src);
    image.src = url;
  };
  picker.onchange = () => {
    if (!picker.files[0]) return;
    show(URL.createObjectURL(picker.files[0]));
    picker.value = '';
    onChange();
  };
  const view = card(input, element('label', { className: 'drop' }, image, hint, picker));
  return { name: input.name, view, sample: () => show(drawSample()), value: () => Array(batch).fill(image) };
}

function madeUp({ dtype, shape: wanted }) {
  const shape = (wanted ?? [1]).map((size, axis) => size ?? (axis === 0 ? 1 : SAMPLE_LENGTH));
  const length = shape.reduce((a, b) => a * b, dtype === 'complex64' ? 2 : 1);
  const next = { string: () => 'hello world', int32: () => 1, bool: () => true }[dtype] ??
    (() => Math.round(100 * Math.random()) / 100);
  return { shape, data: Array.from({ length }, next) };
}

function textField(input) {
  const box = element('textarea', { rows: 3, spellcheck: false, ariaLabel: input.name });
  const isOneString = input.dtype === 'string' && (input.shape ?? []).every(size => (size ?? 1) === 1);
  const sample = () => {
    const made = madeUp(input);
    box.value = isOneString ? made.data[0] : JSON.stringify(made);
  };
  const value = () => {
    try {
      return isOneString ? box.value : JSON.parse(box.value);
    } catch {
      throw new Error(`input ${input.name}: write it as JSON, such as [1, 2, 3]`);
    }
  };
  sample();
  return { name: input.name, view: card(input, box), sample, value };
}

// Outputs

function classList({ top, data }) {
  const areProbabilities = data.every(score => score >= 0 && score <= 1);
  const share = score => (areProbabilities ? score : Math.exp(score - top[0].score));
  return element('ol', {}, ...top.map(({ label, score }) => element('li', {},
    element('span', {}, label),
    element('span', {}, areProbabilities ? `${(100 * score).toFixed(1)}%` : showNumber(score)),
    element('div', { className: 'bar' }, element('div', { style: `width: ${100 * share(score)}%` })))));
}

function valueList({ data }) {
  const shown = Array.from(data.slice(0, SHOWN_VALUES), showNumber).join(', ');
  if (data.length <= SHOWN_VALUES || Array.isArray(data)) return element('pre', {}, shown, data.length > SHOWN_VALUES ? ', …' : '');
  const largest = data.reduce((best, value, i) => (value > data[best] ? i : best), 0);
  return element('pre', {}, `${shown}, …\nThe largest of ${data.length} is ${showNumber(data[largest])}, at ${largest}.`);
}

function showOutputs(results) {
  byId('outputs').replaceChildren(...Object.entries(results).map(([name, result]) =>
    card({ name, ...result }, result.top ? classList(result) : valueList(result))));
}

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

// Running

async function timeRuns(model, values) {
  const times = [];
  let results, spent = 0;
  while (times.length < 2 || (times.length <= MOST_TIMED_RUNS && spent < TIMING_BUDGET_MS)) {
    await model.reset();
    const start = performance.now();
    results = await model.predict(values);
    times.push(performance.now() - start);
    if (times.length > 1) spent += times[times.length - 1];
  }
  const later = times.slice(1).sort((a, b) => a - b);
  return { results, first: times[0], median: later[later.length >> 1] };
}

function showRow(backend, ...cells) {
  byId(`row-${backend}`).replaceChildren(element('td', {}, backend),
    ...cells.map(cell => element('td', cells.length === 1 ? { colSpan: 3, className: 'note' } : {}, cell)));
}

/**
 * Shows the outputs of the first back end that works, and how far the others are from them.
 * If there is an `insist`, a slow run on cpu waits for a click, which calls it.
 */
async function runEverywhere(tf, model, backends, values, insist) {
  let reference, failure, lastTime = 0;
  backends.forEach(backend => showRow(backend, 'running…'));
  for (const backend of backends) {
    if (insist && backend === 'cpu' && lastTime > TOO_SLOW_FOR_CPU_MS) {
      showRow(backend, element('button', { onclick: insist }, 'Slow: run anyway'));
      continue;
    }
    await breathe();
    try {
      await tf.setBackend(backend);
      const { results, first, median } = await timeRuns(model, values);
      showRow(backend, showTime(first), showTime(median), reference ? showDifference(difference(results, reference)) : 'reference');
      if (!reference) showOutputs(reference = results);
      lastTime = median;
    } catch (error) {
      failure ??= error;
      showRow(backend, messageOf(error));
    }
  }
  if (!reference) throw failure;
}

async function findBackends(tf, right) {
  const usable = [];
  for (const backend of BACKENDS) {
    byId('backends').append(element('tr', { id: `row-${backend}` }));
    const works = right.includes(backend) && tf.findBackendFactory(backend) && await tf.setBackend(backend);
    showRow(backend, works ? 'not run yet' : right.includes(backend) ? 'not available here' : 'cannot run this model');
    if (works) usable.push(backend);
  }
  return usable;
}

function showUsage({ inputs, outputs, labels }) {
  const isPlain = name => /^[A-Za-z_$][\w$]*$/.test(name);
  const given = inputs.filter(input => !input.state).map(input =>
    `  ${isPlain(input.name) ? input.name : JSON.stringify(input.name)}: ${suggestsImage(input) ? 'imgElement' : 'values'},\n`);
  const { name } = outputs.find(output => output.classes) ?? outputs[0];
  byId('usage').textContent = "import { load } from './model.mjs';\n\nconst model = await load();\n" +
    `const result = await model.predict({\n${given.join('')}});\n` +
    `console.log(result${isPlain(name) ? `.${name}` : `[${JSON.stringify(name)}]`}.${labels.length ? 'top' : 'data'});`;
}

/** Runs `work` with the buttons off, and shows what goes wrong. */
async function busily(work) {
  byId('run').disabled = byId('sample').disabled = byId('error').hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(byId('error'), { hidden: false, textContent: messageOf(error) });
  }
  byId('run').disabled = byId('sample').disabled = !byId('run').onclick;
}

async function start() {
  if (location.protocol === 'file:') {
    throw new Error('Browsers do not run models from files. Serve this folder over HTTP, and open it from there.');
  }
  const folder = location.pathname.split('/').at(-2);
  if (folder) document.title = byId('title').textContent = decodeURIComponent(folder);

  const loader = await import('./model.mjs');
  showUsage(loader);

  const tf = await loadTfjs(), backends = await findBackends(tf, loader.backends);
  let size = 0;
  const model = await loader.load(undefined, { tf, onProgress(fraction, { total }) {
    byId('progress').value = fraction;
    size = total;
  } });
  let turn = Promise.resolve();
  const values = () => Object.fromEntries(fields.map(field => [field.name, field.value()]));
  const enqueue = insist => (turn = turn.then(() => busily(() => runEverywhere(tf, model, backends, values(), insist))));
  const run = () => enqueue(() => enqueue(null));
  const fields = loader.inputs.filter(input => !input.state)
    .map(input => (suggestsImage(input) ? imageField(input, run) : textField(input)));

  byId('inputs').replaceChildren(...fields.map(field => field.view));
  byId('run').onclick = run;
  byId('sample').onclick = () => {
    fields.forEach(field => field.sample());
    run();
  };
  const weights = size < 2 ** 20 ? `${Math.ceil(size / 2 ** 10)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;
  byId('status').textContent = `${weights} of weights, checked and loaded into TF.js ${tf.version_core}`;
}

await busily(start);
byId('progress').hidden = true;
if (!byId('error').hidden) byId('status').textContent = 'The model did not load.';

export {};
