// What convert writes: the format, the shards, and what a returning visitor must download.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { Runtimes } from '../tfjs/runtimes.mjs';
import {
  copyFolder, editModel, foreignGraph, node, randomWeights, sha256, shardsOf, snapshot, writeForeignModel, writeFrozenGraph, writeRandomGraph,
} from './models.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'tf2js-test-'));
const runtimes = await Runtimes.start(root);
after(async () => {
  await runtimes.stop();
  fs.rmSync(root, { recursive: true });
});

const ONE = { x: { dtype: 'float32', shape: [1], values: [1] } };
const inTfjs = async name => (await runtimes.predict(name, { backend: 'cpu', feeds: ONE })).outputs;
const joined = weights => weights.flatMap(weight => [...weight]);
const digestsOf = folder => shardsOf(folder).map(name => sha256(fs.readFileSync(path.join(folder, name))));
const sizesOf = folder => shardsOf(folder).map(name => fs.statSync(path.join(folder, name)).size);

function convert(name, weights, ...options) {
  const folder = path.join(root, name);
  tf2js('convert', writeFrozenGraph(`${folder}.pb`, weights), folder, ...options);
  return folder;
}

const someWeights = (lengths, seed = 0) => lengths.map((length, i) => randomWeights(length, seed + i));

test('model.json records each shard, and keeps the types of its constants', () => {
  const folder = convert('record', someWeights([700, 300, 900]), '--shard-size', '1K');
  const model = readJson(folder, 'model.json');
  assert.equal(model.tf2js.version, 1);
  assert.deepEqual(model.tf2js.sizes.flatMap(([size, count]) => Array(count).fill(size)), sizesOf(folder));
  assert.deepEqual(shardsOf(folder), digestsOf(folder).map(digest => `${digest}.bin`));
  assert.equal(model.tf2js.order, sha256(shardsOf(folder).map(name => `${name}\n`).join('')).slice(0, 16));
  assert.ok(Math.max(...sizesOf(folder)) <= 1024);
  assert.deepEqual(model.modelTopology.node.find(entry => entry.name === 'layer_1/w').attr, {
    dtype: { type: 'DT_FLOAT' }, value: { tensor: { dtype: 'DT_FLOAT', tensorShape: { dim: [{ size: 300 }] } } },
  });
  assert.deepEqual(model.signature.outputs, { y: { name: 'y:0', dtype: 'DT_FLOAT', tensorShape: { dim: [{ size: 1900 }] } } });
});

test('the bytes do not depend on the number of threads', () => {
  const weights = someWeights([9000, 300, 20_000, 5000]);
  const [one, many] = ['1', '7'].map(threads => snapshot(convert(`threads${threads}`, weights, '--shard-size', '3001', '--gzip', '--threads', threads)));
  assert.deepEqual(one, many);
});

test('TF.js loads every layout of shards', async () => {
  const weights = someWeights([300, 1, 77, 1000, 2, 512, 129]);
  const layouts = [[], ['--shard-size', '333'], ['--shard-size', '2K'], ['--shards', 'fixed', '--shard-size', '999'], ['--split-by-layer']];
  for (const [i, options] of layouts.entries()) {
    convert(`layout${i}`, weights, ...options);
    assert.deepEqual((await inTfjs(`layout${i}`))[0].values, joined(weights), options.join(' '));
  }
});

test('equal shards get names of their own', () => {
  const block = randomWeights(256, 1);
  const names = shardsOf(convert('equal', [Float32Array.from(joined([block, block, block])), randomWeights(1, 2)], '--shard-size', '1K'));
  assert.ok(names.length >= 3);
  assert.equal(new Set(names).size, names.length);
});

test('TF.js loads zeros from a larger last shard, which check reports and convert avoids', async () => {
  const weights = someWeights([4, 4, 4]).map((values, i) => ({ name: `w${i}`, values }));
  const trapped = writeForeignModel(path.join(root, 'trapped'), foreignGraph([node('y', 'Mul', ['x', 'w2'])], weights));
  const bytes = fs.readFileSync(path.join(trapped, shardsOf(trapped)[0]));
  fs.writeFileSync(path.join(trapped, 'a.bin'), bytes.subarray(0, 16));
  fs.writeFileSync(path.join(trapped, 'b.bin'), bytes.subarray(16));
  editModel(trapped, model => { model.weightsManifest[0].paths = ['a.bin', 'b.bin']; });
  assert.deepEqual((await inTfjs('trapped'))[0].values, [0, 0, 0, 0]);
  expectExit(1, ['check', trapped], /w2: TF.js loads it as zeros/);

  // A group for each layer would give that very layout: one small shard, then a larger one.
  const unequal = someWeights([4, 5, 6]), folder = path.join(root, 'avoided');
  const source = writeFrozenGraph(`${folder}.pb`, unequal, i => `${i === 0 ? 'a' : 'b'}/${i}`, name => `${name}_w`);
  tf2js('convert', source, folder, '--split-by-layer');
  assert.deepEqual((await inTfjs('avoided'))[0].values, joined(unequal));
  tf2js('check', folder);
});

test('outputs keep their names and order, also where they share a node or are an input', async () => {
  const weights = someWeights([3, 2]);
  const outputs = ['y', 'layer_1', 'y:0', 'x', 'layer_0/w'];
  const folder = convert('outputs', weights, '--outputs', outputs.join());
  assert.deepEqual(Object.keys(readJson(folder, 'model.json').signature.outputs), outputs);
  const expected = [joined(weights), [...weights[1]], joined(weights), [1], [...weights[0]]];
  const { outputs: second } = await runtimes.predict('outputs', { backend: 'cpu', feeds: ONE, runs: 2 });
  assert.deepEqual(second.map(tensor => tensor.values), expected);
});

test('names that JavaScript treats specially do no harm', async () => {
  const names = ['constructor', '__proto__', '7', 'quote"back\\slash', 'größe\n', 'toString'];
  const weights = someWeights([2, 3, 4, 5, 6, 7]), folder = path.join(root, 'names');
  tf2js('convert', writeFrozenGraph(`${folder}.pb`, weights, i => names[i]), folder, '--require-verify');
  assert.deepEqual((await inTfjs('names'))[0].values, joined(weights));
  expectExit(0, ['convert', `${folder}.pb`, folder, '--outputs', 'y,7'], /7: warning: TF.js puts this output before y/);
});

test('metadata cannot replace the signature', t => {
  const folder = scratch(t), file = path.join(folder, 'extra.json');
  const source = writeRandomGraph(path.join(folder, 'model.pb'), [2, 3]);
  fs.writeFileSync(file, '{"labels": ["a"]}');
  tf2js('convert', source, folder, '--metadata', `extra=${file}`);
  assert.deepEqual(readJson(folder, 'model.json').userDefinedMetadata, { extra: { labels: ['a'] } });
  expectExit(2, ['convert', source, folder, '--no-verify', '--metadata', `signature=${file}`], /another name/);
});

test('fixed shards are numbered and equal', () => {
  const folder = convert('fixed', someWeights([400, 200]), '--shards', 'fixed', '--shard-size', '1K');
  assert.deepEqual(shardsOf(folder), [1, 2, 3].map(i => `group1-shard${i}of3.bin`));
  assert.deepEqual(sizesOf(folder).slice(0, 2), [1024, 1024]);
  assert.deepEqual(readJson(folder, 'model.json').tf2js.sha256, digestsOf(folder));
});

test('an edit to one small layer changes few shards, and renaming none', () => {
  const shardSize = 16 << 10;
  const weights = someWeights([300, 9000, 40, 2000, 15_000, 700, 4096, 12, 8000, 3000, 9500, 600, 11_000]);
  const base = convert('base', weights, '--shard-size', `${shardSize}`);
  const edits = {
    insert: at => [...weights.slice(0, at), randomWeights(12, 99), ...weights.slice(at)],
    remove: at => weights.filter((_, i) => i !== at),
    retrain: at => weights.map((weight, i) => (i === at ? randomWeights(weight.length, 99) : weight)),
  };
  for (const [kind, edit] of Object.entries(edits)) {
    for (const at of [0, 2, 5, 7, 11]) {
      const download = tf2jsJson('diff', base, convert('edited', edit(at), '--shard-size', `${shardSize}`, '--no-verify'));
      assert.ok((download.shard_bytes > 0 || kind === 'remove') && download.shard_bytes <= 3 * shardSize, `${kind} at ${at}: ${download.shard_bytes}`);
    }
  }
  const renamed = path.join(root, 'renamed');
  tf2js('convert', writeFrozenGraph(`${renamed}.pb`, weights, i => `dense_${20 - i}`), renamed, '--shard-size', `${shardSize}`);
  assert.deepEqual(shardsOf(renamed), shardsOf(base));
  assert.equal(tf2jsJson('diff', base, renamed).download_bytes, fs.statSync(path.join(renamed, 'model.json')).size);
  assert.equal(tf2jsJson('diff', base, base).download_bytes, 0);
});

test('diff compares models without digests, and warns of a name that is reused', t => {
  const write = (name, last) => writeForeignModel(path.join(scratch(t), name),
    foreignGraph([node('y', 'Mul', ['x', 'w'])], [{ name: 'w', values: [1, 2, 3, 4, last] }]), 8);
  const [old, changed] = [write('old', 5), write('new', 6)];
  const run = expectExit(0, ['diff', old, changed], /1 shard changed under an unchanged name/);
  assert.match(run.stdout, /group1-shard3of3.bin/);
  assert.equal(tf2jsJson('diff', old, changed).download_bytes, 4);
  fs.rmSync(path.join(changed, 'group1-shard1of3.bin'));
  expectExit(3, ['diff', old, changed], /group1-shard1of3.bin/);
});

test('old shards go, unless they are to be kept, and other files stay', () => {
  const versions = [0, 10, 20, 30].map(seed => someWeights([300, 200], seed));
  const folder = convert('rolling', versions[0]);
  const listing = () => fs.readdirSync(folder).filter(name => name.endsWith('.bin')).sort();
  const first = shardsOf(folder), mine = `${sha256('of the user')}.bin`;
  fs.writeFileSync(path.join(folder, mine), 'of the user');
  const second = shardsOf(convert('rolling', versions[1], '--keep-old-shards'));
  const third = shardsOf(convert('rolling', versions[2], '--keep-old-shards'));
  assert.deepEqual(listing(), [...first, ...second, ...third, mine].sort());
  const last = shardsOf(convert('rolling', versions[3]));
  assert.deepEqual(fs.readdirSync(folder).sort(), [...last, 'model.json', mine].sort());
});

test("another converter's shards are left, with a note", () => {
  const folder = writeForeignModel(path.join(root, 'foreign'), foreignGraph([node('y', 'Mul', ['x', 'w'])], [{ name: 'w', values: [2] }]));
  expectExit(0, ['convert', writeRandomGraph(`${folder}.pb`, [2, 3]), folder], /leaves that one's 1 unused shard/);
  assert.ok(fs.existsSync(path.join(folder, 'group1-shard1of1.bin')));
});

test('an unchanged shard keeps its date', () => {
  const weights = someWeights([300, 200]);
  const shard = path.join(root, 'dated', shardsOf(convert('dated', weights))[0]);
  fs.utimesSync(shard, 1000, 1000);
  convert('dated', weights);
  assert.equal(fs.statSync(shard).mtimeMs, 1_000_000);
});

for (const mode of ['stable', 'fixed']) {
  test(`compressed copies match, and never outlive their files, ${mode}`, () => {
    const options = ['--shards', mode, '--shard-size', '1K'];
    const folder = convert(`gzip-${mode}`, someWeights([300, 200]), '--gzip', ...options);
    for (const name of ['model.json', ...shardsOf(folder)]) {
      assert.deepEqual(gunzipSync(fs.readFileSync(path.join(folder, `${name}.gz`))), fs.readFileSync(path.join(folder, name)));
    }
    convert(`gzip-${mode}`, someWeights([300, 200], 5), ...options);
    assert.deepEqual(fs.readdirSync(folder).sort(), ['model.json', ...shardsOf(folder)].sort());
  });
}

test('a model in format version 1 still checks and runs', async () => {
  const folder = copyFolder('testdata/format-1', path.join(root, 'format-1'));
  const [report] = tf2jsJson('check', folder).models;
  assert.ok(report.digests && report.shards > 1);
  const expected = ['--feed', 'x=testdata/format-1/x.json', '--expect', 'y=testdata/format-1/y.json'];
  assert.equal(tf2jsJson('verify', folder, folder, ...expected).verified, true);
});
