// Loads the TF.js model in this folder, and runs it on plain values. model.d.mts describes the API.

/** @type {any} */
const SPEC = { /* tf2js puts the model's description here */ };

export const { inputs, outputs, labels, backends } = SPEC;

const PARALLEL_DOWNLOADS = 6;
const JUDGED_BACKENDS = ['cpu', 'wasm', 'webgl', 'webgpu'];

const product = sizes => sizes.reduce((a, b) => a * b, 1);
const showShape = shape => `[${shape.map(size => size ?? '?').join(',')}]`;
const fits = (shape, wanted) => !wanted ||
  (shape.length === wanted.length && wanted.every((size, i) => size === null || size === shape[i]));

// Specifiers that are not literals keep bundlers from looking for Node's modules.
const importFromNode = name => import(/* webpackIgnore: true */ /* @vite-ignore */ `${name}`);

// Digests

/** For pages served over plain HTTP, where browsers withhold crypto.subtle. */
function slowSha256(bytes) {
  const primes = [];
  for (let n = 2; primes.length < 64; n++) if (primes.every(prime => n % prime)) primes.push(n);
  const constants = Int32Array.from(primes, prime => (Math.cbrt(prime) % 1) * 2 ** 32);
  const state = Int32Array.from(primes.slice(0, 8), prime => (Math.sqrt(prime) % 1) * 2 ** 32);
  const turn = (x, bits) => (x >>> bits) | (x << (32 - bits));
  const padded = new Uint8Array(Math.ceil((bytes.length + 9) / 64) * 64);
  const view = new DataView(padded.buffer), words = new Int32Array(64);

  padded.set(bytes);
  padded[bytes.length] = 0x80;
  view.setBigUint64(padded.length - 8, BigInt(bytes.length * 8));
  for (let block = 0; block < padded.length; block += 64) {
    let [a, b, c, d, e, f, g, h] = state;
    for (let i = 0; i < 64; i++) {
      const x = words[(i - 15) & 63], y = words[(i - 2) & 63];
      words[i] = i < 16 ? view.getInt32(block + 4 * i) : words[i - 16] + words[i - 7] +
        (turn(x, 7) ^ turn(x, 18) ^ (x >>> 3)) + (turn(y, 17) ^ turn(y, 19) ^ (y >>> 10));
      const sum = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + words[i];
      const mix = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      [a, b, c, d, e, f, g, h] = [(sum + mix) | 0, a, b, c, (d + sum) | 0, e, f, g];
    }
    [a, b, c, d, e, f, g, h].forEach((word, i) => (state[i] += word));
  }
  state.forEach((word, i) => view.setInt32(4 * i, word));
  return padded.slice(0, 32);
}

async function sha256(bytes) {
  const subtle = globalThis.crypto?.subtle;
  const digest = subtle ? new Uint8Array(await subtle.digest('SHA-256', bytes)) : slowSha256(bytes);
  return Array.from(digest, byte => byte.toString(16).padStart(2, '0')).join('');
}

// Files

/** The URL of model.json. Outside a browser, a string with no scheme is a path. */
async function locate(where) {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  const isPath = !base && typeof where === 'string' && !/^(https?|file):/.test(where);
  const url = isPath ? (await importFromNode('node:url')).pathToFileURL(where) : new URL(where, base);
  if (!url.pathname.endsWith('.json')) url.pathname = url.pathname.replace(/\/?$/, '/model.json');
  return url;
}

async function download(url, options, cacheMode, onBytes) {
  const { fetch = globalThis.fetch, signal } = options;
  signal?.throwIfAborted();
  if (url.protocol === 'file:' && !globalThis.location) {
    return (await importFromNode('node:fs/promises')).readFile(url);
  }
  const response = await fetch(url.href, { signal, cache: cacheMode });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);

  const reader = response.body.getReader(), chunks = [];
  for (let received = 0, chunk; (chunk = (await reader.read()).value);) {
    chunks.push(chunk);
    onBytes?.(received += chunk.length);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/** Puts a file's or an input's name in front of the error, unless the caller asked to stop. */
async function naming(name, work) {
  try {
    return await work();
  } catch (cause) {
    if (!(cause instanceof Error) || /^(Abort|Timeout)Error$/.test(cause.name)) throw cause;
    throw new Error(`${name}: ${cause.message}`, { cause });
  }
}

function listShards(json, jsonUrl) {
  if (json.tf2js?.version !== 1) throw new Error('it has no record of its shards; convert it with tf2js');
  const sizes = json.tf2js.sizes.flatMap(([size, count]) => Array(count).fill(size));
  const paths = json.weightsManifest.flatMap(group => group.paths);
  if (paths.length !== sizes.length) throw new Error('it does not list the shards that were written');

  let end = 0;
  return paths.map((path, i) => ({
    url: Object.assign(new URL(path, jsonUrl), { search: jsonUrl.search }),
    digest: json.tf2js.sha256?.[i] ?? path.split('/').pop().slice(0, 64),
    size: sizes[i],
    offset: (end += sizes[i]) - sizes[i],
  }));
}

async function findDamage(bytes, shard) {
  if (bytes.length !== shard.size) return `it has ${bytes.length} bytes, not ${shard.size}`;
  return (await sha256(bytes)) === shard.digest ? null : 'its SHA-256 is not the one in model.json';
}

/** Shards by digest, in one cache for each model's URL. Storage may be absent, full or forbidden. */
async function openCache(url) {
  const key = shard => `https://tf2js.invalid/${shard.digest}`;
  /** @type {(work: () => any) => Promise<any>} */
  const quietly = work => Promise.resolve().then(work).catch(() => undefined);
  const cache = await quietly(() => caches.open(`tf2js ${url.origin}${url.pathname}`));
  return cache && {
    // Another model's cache will do: a new version may be served from a new folder.
    get: shard => quietly(async () => new Uint8Array(await (await caches.match(key(shard)))?.arrayBuffer() ?? [])),
    put: (shard, bytes) => quietly(() => cache.put(key(shard), new Response(bytes))),
    adopt: (shard, bytes) => quietly(async () => (await cache.match(key(shard))) ?? cache.put(key(shard), new Response(bytes))),
    keepOnly: shards => quietly(async () => {
      const kept = new Set(shards.map(key));
      for (const request of await cache.keys()) if (!kept.has(request.url)) await cache.delete(request);
    }),
  };
}

async function getShard(shard, cache, options, onBytes) {
  const cached = await cache?.get(shard);
  if (cached && !(await findDamage(cached, shard))) {
    await cache.adopt(shard, cached);
    return cached;
  }
  let damage;
  // The HTTP cache may hold an older file of this name, so a second try goes past it.
  for (const cacheMode of ['default', 'reload']) {
    const bytes = await download(shard.url, options, cacheMode, onBytes);
    damage = await findDamage(bytes, shard);
    if (!damage) {
      await cache?.put(shard, bytes);
      return bytes;
    }
  }
  throw new Error(`the shard is damaged: ${damage}`);
}

async function getWeights(shards, cache, options) {
  const weights = new Uint8Array(shards.reduce((sum, shard) => sum + shard.size, 0));
  const waiting = [...shards].reverse();
  let loaded = 0, failed = false;

  async function take(shard) {
    let counted = 0;
    const count = bytes => {
      const more = Math.min(bytes, shard.size) - counted;
      if (more <= 0 || failed) return;
      counted += more;
      loaded += more;
      options.onProgress?.(loaded / weights.length, { loaded, total: weights.length });
    };
    weights.set(await naming(shard.url.href, () => getShard(shard, cache, options, count)), shard.offset);
    count(shard.size);
  }

  await Promise.all(Array.from({ length: PARALLEL_DOWNLOADS }, async () => {
    while (waiting.length > 0 && !failed) await take(waiting.pop());
  })).catch(error => {
    failed = true;
    throw error;
  });
  await cache?.keepOnly(shards);
  return weights.buffer;
}

// Images

const IMAGE_CLASSES = ['HTMLImageElement', 'HTMLCanvasElement', 'HTMLVideoElement', 'ImageBitmap',
  'OffscreenCanvas', 'VideoFrame', 'Blob'];
const hasPixels = value => ArrayBuffer.isView(value?.data) && 'width' in value && 'height' in value;
const isImage = value => hasPixels(value) || IMAGE_CLASSES.some(name => globalThis[name] && value instanceof globalThis[name]);

/** RGBA bytes at the image's own size, whatever size the page shows it at. */
async function readPixels(image) {
  if (hasPixels(image)) {
    if (image.data.length > 0 && image.data.length === image.width * image.height * 4) return image;
    throw new Error(`an image of ${image.width} by ${image.height} needs 4 bytes a pixel, not ${image.data.length} in all`);
  }
  if (!globalThis.createImageBitmap) throw new Error('images cannot be decoded here; pass { data, width, height }');
  await image.decode?.();

  const bitmap = await createImageBitmap(image, { colorSpaceConversion: 'none' });
  const { width, height } = bitmap;
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true }));
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return context.getImageData(0, 0, width, height);
}

const f32 = Math.fround;
const between = (low, high, weight) => f32(low + f32(f32(high - low) * weight));

function tapsOf(from, to) {
  return Array.from({ length: to }, (_, i) => {
    const place = f32(f32((i + 0.5) * f32(from / to)) - 0.5), below = Math.floor(place);
    return { low: Math.max(below, 0), high: Math.min(Math.ceil(place), from - 1), weight: f32(place - below) };
  });
}

/** Bilinear with half-pixel centres, and rounded at each step as `tf2js --data` rounds. */
function resize({ data, width: fromWidth, height: fromHeight }, layout, height, width, out) {
  const { channels, channelsFirst } = layout, [low, high] = layout.range.map(f32);
  const scale = f32(f32(high - low) / 255), columns = tapsOf(fromWidth, width);
  const [pixelStep, channelStep] = channelsFirst ? [1, height * width] : [channels, 1];
  const grey = at => (9797 * data[at] + 19234 * data[at + 1] + 3737 * data[at + 2]) >> 15;
  const read = channels === 1 ? grey : at => data[at];

  tapsOf(fromHeight, height).forEach((row, y) => {
    const above = 4 * fromWidth * row.low, below = 4 * fromWidth * row.high;
    columns.forEach((column, x) => {
      for (let c = 0; c < channels; c++) {
        const left = 4 * column.low + c, right = 4 * column.high + c;
        const value = between(between(read(above + left), read(above + right), column.weight),
          between(read(below + left), read(below + right), column.weight), row.weight);
        out[(y * width + x) * pixelStep + c * channelStep] = f32(low + f32(value * scale));
      }
    });
  });
}

/** Where the model leaves the size open, the first image sets it. */
async function fromImages(images, { image: layout, dtype, shape: wanted }) {
  if (!layout) throw new Error(`${dtype}${wanted ? showShape(wanted) : ''} cannot take an image`);
  if (!layout.batched && images.length > 1) throw new Error('it takes one image at a time');

  const all = await Promise.all(images.map(readPixels));
  const height = layout.height ?? all[0].height, width = layout.width ?? all[0].width;
  const size = height * width * layout.channels, data = new STORAGE[dtype](size * all.length);
  all.forEach((pixels, i) => resize(pixels, layout, height, width, data.subarray(i * size)));

  const withChannels = layout.channelsFirst ? [layout.channels, height, width] : [height, width, layout.channels];
  const one = [[size], [height, width], withChannels][layout.rank - 1];
  return { data, shape: layout.batched ? [all.length, ...one] : one };
}

// Other values

const STORAGE = { float32: Float32Array, complex64: Float32Array, int32: Int32Array, bool: Uint8Array, string: Array };
/** @type {(value: any) => boolean} */
const isList = value => Array.isArray(value) || ArrayBuffer.isView(value);

function flatten(value) {
  const shape = [];
  let level = [value];
  while (isList(level[0])) {
    const { length } = level[0];
    if (!level.every(row => isList(row) && row.length === length)) throw new Error('its rows differ in length');
    shape.push(length);
    level = level.length === 1 ? level[0] : level.flatMap(row => Array.from(row));
  }
  return { data: level, shape };
}

function toElement(value, dtype) {
  const number = typeof value === 'bigint' || typeof value === 'boolean' ? Number(value) : value;
  const isRight = { string: typeof value === 'string', int32: typeof number === 'number' && (number | 0) === number,
    bool: number === 0 || number === 1 }[dtype] ?? typeof number === 'number';
  if (isRight) return number;
  throw new Error(`${typeof value === 'string' ? JSON.stringify(value) : String(value)} is no ${dtype}`);
}

/** Always a copy, so that the caller may go on using its array. */
function store(values, dtype) {
  const isExact = dtype === 'int32' ? values instanceof Int32Array : STORAGE[dtype] === Float32Array && values instanceof Float32Array;
  return STORAGE[dtype].from(isExact ? values : Array.from(values, value => toElement(value, dtype)));
}

/** A sample may lack its batch axis, and a flat list may stand for any shape that its length settles. */
function guessShape(shape, wanted) {
  if (!wanted || shape.length === wanted.length) return shape;
  if (fits([1, ...shape], wanted) || shape.length > 1) return shape.length < wanted.length ? [1, ...shape] : shape;

  const count = product(shape), open = wanted.filter(size => size === null).length;
  const guess = count === 1 ? wanted.map(size => size ?? 1) : wanted.map((size, i) => size ?? (i === 0 && open > 1 ? 1 : null));
  if (guess.filter(size => size === null).length > 1) {
    throw new Error(`a flat list does not settle ${showShape(wanted)}; pass { data, shape }`);
  }
  const rest = Math.floor(count / product(guess.map(size => size ?? 1)));
  return guess.map(size => size ?? Math.max(rest, 1));
}

/** Any input value as { data, shape }. */
async function normalize(value, input) {
  const { dtype, shape: wanted } = input, parts = dtype === 'complex64' ? 2 : 1;
  let data, shape;

  if (isImage(value) || (Array.isArray(value) && value.length > 0 && value.every(isImage))) {
    ({ data, shape } = await fromImages([value].flat(), input));
  } else if (isList(value?.data) && Array.isArray(value.shape)) {
    [data, shape] = [store(value.data, dtype), [...value.shape]];
  } else {
    const flat = flatten(value);
    if (parts === 2) flat.shape = [flat.data.length >> 1];
    [data, shape] = [store(flat.data, dtype), guessShape(flat.shape, wanted)];
  }
  if (!fits(shape, wanted)) throw new Error(`its shape must be ${showShape(wanted)}, not ${showShape(shape)}`);
  if (data.length !== parts * product(shape)) throw new Error(`${data.length} values do not make ${showShape(shape)}`);
  return { data, shape };
}

function toTensor(tf, { data, shape }, dtype) {
  if (dtype !== 'complex64') return tf.tensor(data, shape, dtype);
  return tf.tidy(() => tf.complex(...[0, 1].map(part => tf.tensor(data.filter((_, i) => i % 2 === part), shape))));
}

function topClasses(scores, count) {
  return Array.from(scores, (score, index) => ({ label: labels[index], index, score }))
    .sort((a, b) => b.score - a.score).slice(0, count);
}

async function fromTensor(tensor, output, count) {
  // The back end may hand out its own storage.
  const data = (await tensor.data()).slice(), result = { dtype: tensor.dtype, shape: [...tensor.shape], data };
  if (!output.classes) return result;
  if (tensor.shape.at(-1) !== labels.length) {
    throw new Error(`${output.name} has shape ${showShape(tensor.shape)}, but there are ${labels.length} labels`);
  }
  const tops = Array.from({ length: count > 0 ? data.length / labels.length : 0 },
    (_, row) => topClasses(data.subarray(row * labels.length, (row + 1) * labels.length), count));
  return { ...result, top: tops[0] ?? [], tops };
}

// The model

class Model {
  #tf;
  #state = new Map();
  #queue = Promise.resolve();
  #isDisposed = false;

  constructor(tf, tfjsModel) {
    this.#tf = tf;
    this.tfjsModel = tfjsModel;
  }

  async predict(given, { top = 5 } = {}) {
    if (this.#isDisposed) throw new Error('the model has been disposed of');
    const values = this.#read(given);
    values.catch(() => {}); // It is awaited, and reported, in its turn.
    return this.#inTurn(async () => this.#run(await values, top));
  }

  reset() {
    return this.#inTurn(() => this.#state.clear());
  }

  async dispose() {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    await this.#inTurn(() => this.tfjsModel.dispose());
  }

  /** Calls share the state, and TF.js's executor, so they run one after another. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.then(() => {}, () => {});
    return result;
  }

  async #read(given) {
    const names = inputs.map(input => input.name);
    const isBare = typeof given !== 'object' || isList(given) || isImage(given);
    const stray = isBare ? 'without a name' : Object.keys(given).find(name => !names.includes(name));
    if (stray !== undefined) throw new Error(`there is no input ${stray}; pass { ${names.join(', ')} }`);
    return Promise.all(inputs.map(input => (Object.hasOwn(given, input.name) && given[input.name] !== undefined
      ? naming(`input ${input.name}`, () => normalize(given[input.name], input)) : undefined)));
  }

  #carried({ name, dtype, state }) {
    if (this.#state.has(name)) return this.#state.get(name);
    if (!state?.values) throw new Error(`input ${name} is missing`);
    const { shape, values } = state, data = new STORAGE[dtype](product(shape));
    return { shape, data: data.map((_, i) => values[i % values.length]) };
  }

  #execute(tensors) {
    if (SPEC.call === 'predict') return this.tfjsModel.predictOnBatch(tensors);
    const feeds = Object.fromEntries(inputs.map((input, i) => [input.name, tensors[i]]));
    return this.tfjsModel[SPEC.call](feeds, outputs.map(output => output.name));
  }

  async #run(values, top) {
    const fed = [];
    let results = [];
    try {
      inputs.forEach((input, i) => fed.push(toTensor(this.#tf, values[i] ?? this.#carried(input), input.dtype)));
      results = [await this.#execute(fed)].flat();
      const plain = await Promise.all(outputs.map((output, i) => fromTensor(results[i], output, top)));
      for (const { name, state } of inputs.filter(input => input.state)) {
        this.#state.set(name, structuredClone(plain[state.output]));
      }
      return Object.fromEntries(outputs.map((output, i) => [output.name, plain[i]]));
    } finally {
      this.#tf.dispose([fed, results]);
    }
  }
}

async function findTfjs() {
  if (globalThis['tf']?.loadGraphModel) return globalThis['tf'];
  try {
    const module = await import('@tensorflow/tfjs');
    return module.default ?? module;
  } catch (cause) {
    throw new Error('TF.js was not found. Install @tensorflow/tfjs, or pass it: load(url, { tf })', { cause });
  }
}

async function startBackend(tf, backend) {
  if (backend && !(await tf.setBackend(backend))) throw new Error(`the ${backend} back end does not work here`);
  await tf.ready();
  const current = tf.getBackend();
  if (!backend && JUDGED_BACKENDS.includes(current) && !backends.includes(current)) {
    throw new Error(`this model fails or is wrong on the ${current} back end; pass { backend: '${backends[0]}' }`);
  }
}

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

const STALE = 'its inputs or outputs are not those that this model.mjs was written for; convert again with --loader';

async function build(tf, json, weightData) {
  const weightSpecs = json.weightsManifest.flatMap(group => group.weights);
  const source = { load: async () => ({ ...json, weightSpecs, weightData }) };
  if (SPEC.call !== 'predict') return tf.loadGraphModel(source);

  const model = await tf.loadLayersModel(source);
  const agree = (ours, theirs) => ours.length === theirs.length &&
    ours.every(({ shape }, i) => !shape || fits(shape.map((size, axis) => theirs[i].shape[axis] ?? size), shape));
  if (agree(inputs, model.inputs) && agree(outputs, model.outputs)) return model;
  model.dispose();
  throw new Error(STALE);
}

export async function load(where, options = {}) {
  const here = import.meta.url; // Inside `new URL`, a bundler would take it for an asset.
  const url = await locate(where ?? new URL('model.json', here));
  const tf = options.tf ?? await findTfjs();
  await startBackend(tf, options.backend);

  const [json, shards] = await naming(url.href, async () => {
    const parsed = JSON.parse(new TextDecoder().decode(await download(url, options, 'no-cache')));
    if (!hasOurInterface(parsed)) throw new Error(STALE);
    return [parsed, listShards(parsed, url)];
  });
  const weights = await getWeights(shards, options.cache === false ? undefined : await openCache(url), options);
  return new Model(tf, await naming(url.href, () => build(tf, json, weights)));
}
