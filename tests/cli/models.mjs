// Small models made on the spot, for the tests of writing, reading and checking.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { readJson } from './tool.mjs';

export const sha256 = bytes => createHash('sha256').update(bytes).digest('hex');

/** Numbers in [0, 1) that depend only on the seed. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

export function randomWeights(count, seed) {
  const next = seeded(seed);
  return Float32Array.from({ length: count }, () => 1 + next());
}

const varint = n => (n < 128 ? [n] : [n % 128 | 128, ...varint(Math.floor(n / 128))]);
const number = (id, n) => Buffer.from([id << 3, ...varint(n)]);

function field(id, ...parts) {
  const body = Buffer.concat(parts.map(part => Buffer.from(part)));
  return Buffer.concat([Buffer.from([id << 3 | 2, ...varint(body.length)]), body]);
}

function nodeDef(name, op, inputs, attrs = {}) {
  return field(1, field(1, name), field(2, op), ...inputs.map(input => field(3, input)),
    ...Object.entries(attrs).map(([key, value]) => field(5, field(1, key), field(2, value))));
}

function constDef(name, values) {
  const dtype = values instanceof Int32Array ? 3 : 1;
  const dims = values instanceof Int32Array ? [] : [field(2, number(1, values.length))];
  return nodeDef(name, 'Const', [], { value: field(8, number(1, dtype), field(2, ...dims), field(4, values.buffer)) });
}

/** Writes a frozen graph whose output y is all the weights end to end, times its input x of shape [1]. */
export function writeFrozenGraph(file, weights, nameOf = i => `layer_${i}`, weightOf = name => `${name}/w`) {
  const names = weights.map((_, i) => nameOf(i));
  fs.writeFileSync(file, Buffer.concat([
    nodeDef('x', 'Placeholder', [], { dtype: number(6, 1), shape: field(7, field(2, number(1, 1))) }),
    ...names.flatMap((name, i) => [constDef(weightOf(name), weights[i]), nodeDef(name, 'Mul', ['x', weightOf(name)])]),
    constDef('axis', Int32Array.of(0)),
    nodeDef('y', 'ConcatV2', [...names, 'axis']),
    field(4, number(1, 1000)),
  ]));
  return file;
}

/** The same, with seeded weights of these lengths. */
export const writeRandomGraph = (file, lengths, seed = 0) =>
  writeFrozenGraph(file, lengths.map((length, i) => randomWeights(length, 1000 * seed + i)));

function storedBytes({ dtype, values, quantization }) {
  if (dtype === 'string') {
    return Buffer.concat(values.flatMap(text => [Buffer.from(Uint32Array.of(Buffer.byteLength(text)).buffer), Buffer.from(text)]));
  }
  const Type = { float32: Float32Array, int32: Int32Array, uint16: Uint16Array, float16: Uint16Array }[quantization?.dtype ?? dtype];
  return Buffer.from((Type ?? Uint8Array).from(values).buffer);
}

/** Writes a TF.js model as other converters do: numbered shards and no digests. A weight has `values`. */
export function writeForeignModel(folder, { weights = [], ...members }, shardSize = 1 << 22) {
  const entries = weights.map(weight => ({ dtype: 'float32', shape: [weight.values.length], ...weight }));
  const bytes = Buffer.concat(entries.map(storedBytes));
  const paths = Array.from({ length: Math.ceil(bytes.length / shardSize) }, (_, i) => i)
    .map((i, _, all) => `group1-shard${i + 1}of${all.length}.bin`);
  fs.mkdirSync(folder, { recursive: true });
  paths.forEach((name, i) => fs.writeFileSync(path.join(folder, name), bytes.subarray(i * shardSize, (i + 1) * shardSize)));
  const weightsManifest = [{ paths, weights: entries.map(entry => ({ ...entry, values: undefined })) }];
  fs.writeFileSync(path.join(folder, 'model.json'), JSON.stringify({ ...members, weightsManifest }));
  return folder;
}

export const node = (name, op, input = [], attr = {}) => ({ name, op, input, attr });

/** A graph model with a float input x, a Const for each weight, `nodes`, and the output y. */
export function foreignGraph(nodes, weights = [], { library, ...members } = {}) {
  const x = node('x', 'Placeholder', [], { dtype: { type: 'DT_FLOAT' } });
  const consts = weights.map(weight => node(weight.name, 'Const'));
  const signature = { inputs: { x: { name: 'x:0' } }, outputs: { y: { name: 'y:0' } } };
  return { modelTopology: { node: [x, ...consts, ...nodes], library, versions: {} }, signature, weights, ...members };
}

export const shardsOf = folder => readJson(folder, 'model.json').weightsManifest.flatMap(group => group.paths);

export function editModel(folder, edit) {
  const model = readJson(folder, 'model.json');
  edit(model);
  fs.writeFileSync(path.join(folder, 'model.json'), JSON.stringify(model));
}

/** The digest of each entry in the folder, by name. */
export function snapshot(folder) {
  return Object.fromEntries(fs.readdirSync(folder, { withFileTypes: true })
    .map(entry => [entry.name, entry.isFile() ? sha256(fs.readFileSync(path.join(folder, entry.name))) : 'folder']));
}

export function copyFolder(from, to) {
  fs.rmSync(to, { recursive: true, force: true });
  fs.mkdirSync(to);
  for (const name of fs.readdirSync(from)) fs.copyFileSync(path.join(from, name), path.join(to, name));
  return to;
}
