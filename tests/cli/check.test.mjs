// check names each fault with its file and its cause, and says what it could not check.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { editModel, foreignGraph, node, randomWeights, shardsOf, writeForeignModel, writeRandomGraph } from './models.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const SHARD_SIZE = 4096;

function ownModel(t, ...options) {
  const folder = scratch(t);
  tf2js('convert', writeRandomGraph(path.join(folder, 'model.pb'), [2000, 1500]), folder, '--shard-size', `${SHARD_SIZE}`, ...options);
  return folder;
}

function foreignModel(t) {
  const weights = [2000, 1500].map((length, i) => ({ name: `w${i}`, values: randomWeights(length, i) }));
  const nodes = [node('a', 'Mul', ['x', 'w0']), node('b', 'Mul', ['x', 'w1']), node('y', 'IdentityN', ['a', 'b'])];
  return writeForeignModel(scratch(t), foreignGraph(nodes, weights), SHARD_SIZE);
}

function layersModel(t) {
  const layer = (name, class_name, config, from) => ({ name, class_name, config: { name, ...config }, inbound_nodes: from ? [[[from, 0, 0, {}]]] : [] });
  const layers = [
    layer('in', 'InputLayer', { batch_input_shape: [null, 5, 100] }),
    layer('lstm', 'LSTM', { units: 7, use_bias: false }, 'in'),
    layer('dense', 'Dense', { units: 60 }, 'lstm'),
  ];
  const config = { name: 'model', layers, input_layers: [['in', 0, 0]], output_layers: [['dense', 0, 0]] };
  const shapes = { 'lstm/lstm_cell/kernel': [100, 28], 'lstm/lstm_cell/recurrent_kernel': [7, 28], 'dense/kernel': [7, 60], 'dense/bias': [60] };
  const weights = Object.entries(shapes).map(([name, shape], i) => ({ name, shape, values: randomWeights(shape.reduce((a, b) => a * b), i) }));
  return writeForeignModel(scratch(t), { format: 'layers-model', modelTopology: { model_config: { class_name: 'Functional', config } }, weights }, SHARD_SIZE);
}

const problemsIn = (folder, ...options) => JSON.parse(expectExit(1, ['check', folder, '--json', ...options]).stdout)
  .diagnostics.filter(found => found.severity === 'error').map(found => [found.file, found.place, found.message].filter(Boolean).join(': '));

function assertProblems(folder, patterns) {
  const problems = problemsIn(folder);
  assert.equal(problems.length, patterns.length, problems.join('\n'));
  for (const pattern of patterns) assert.ok(problems.some(problem => pattern.test(problem)), `${pattern} in\n${problems.join('\n')}`);
}

const rewrite = change => file => fs.writeFileSync(file, change(fs.readFileSync(file)));
const HTML = '\ufeff\n<!DOCTYPE html>\n<title>Not found</title>';
const LFS = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4096\n';

const DAMAGE = {
  missing: [fs.rmSync, 'missing'],
  short: [rewrite(bytes => bytes.subarray(0, -5)), 'too short.*truncated'],
  empty: [rewrite(() => ''), 'too short'],
  long: [rewrite(bytes => Buffer.concat([bytes, Buffer.alloc(4)])), 'too long'],
  html: [rewrite(() => HTML), 'an HTML page'],
  'html of the right size': [rewrite(bytes => Buffer.alloc(bytes.length, HTML)), 'an HTML page'],
  lfs: [rewrite(() => LFS), 'a Git LFS pointer'],
  crlf: [rewrite(bytes => Buffer.from(bytes.toString('latin1').replaceAll(/\r?\n/g, '\r\n'), 'latin1')), 'CRLF'],
  folder: [file => { fs.rmSync(file); fs.mkdirSync(file); }, 'not a plain file'],
};

for (const make of [ownModel, foreignModel, layersModel]) {
  test(`each kind of damage to each shard of ${make.name} is named`, t => {
    const folder = make(t);
    tf2js('check', folder);
    for (const name of shardsOf(folder)) {
      const file = path.join(folder, name), whole = fs.readFileSync(file);
      for (const [kind, [damage, cause]] of Object.entries(DAMAGE)) {
        if (whole.length < HTML.length || (kind === 'crlf' && !whole.includes('\n'))) continue;
        damage(file);
        assertProblems(folder, [new RegExp(`${name}: .*${cause}`)]);
        fs.rmSync(file, { recursive: true, force: true });
        fs.writeFileSync(file, whole);
      }
    }
  });
}

function swap(folder, a, b) {
  const [first, second, aside] = [a, b, 'aside'].map(name => path.join(folder, name));
  fs.renameSync(first, aside);
  fs.renameSync(second, first);
  fs.renameSync(aside, second);
}

test('digests show swapped, flipped and stale shards, all in one run', t => {
  const folder = ownModel(t, '--shards', 'fixed');
  const [a, b, c, d] = shardsOf(folder);
  swap(folder, a, b);
  rewrite(bytes => bytes.map((byte, i) => (i === 99 ? byte ^ 1 : byte)))(path.join(folder, c));
  rewrite(bytes => bytes.reverse())(path.join(folder, d));
  assertProblems(folder, [`${a}: .*${b}.*swapped`, `${b}: .*${a}.*swapped`, `${c}: .*corrupted`, `${d}: .*stale`].map(text => new RegExp(text)));
});

test('without digests check says so, and sees what sizes and names show', t => {
  const folder = foreignModel(t);
  const names = shardsOf(folder);
  expectExit(0, ['check', folder], /no digests to go by, so the shards' contents could not be checked/);
  swap(folder, names[1], names.at(-1));
  assertProblems(folder, [/shard2of4.bin: .*swapped/]);
  swap(folder, names[1], names.at(-1));
  editModel(folder, model => model.weightsManifest[0].paths.reverse());
  assertProblems(folder, [/lists group1-shard3of4.bin after group1-shard4of4.bin/]);
});

test('a missing shard is traced to its case or its compressed copy', t => {
  const folder = foreignModel(t);
  const [a, b] = shardsOf(folder).map(name => path.join(folder, name));
  fs.renameSync(a, a.replace('.bin', '.BIN'));
  fs.renameSync(b, `${b}.gz`);
  expectExit(1, ['check', folder], /Rename group1-shard1of4.BIN[^]*Only its .gz copy/);
});

test('compressed copies must match', t => {
  const folder = ownModel(t, '--gzip');
  const [a, b, c] = shardsOf(folder).map(name => path.join(folder, `${name}.gz`));
  tf2js('check', folder);
  fs.rmSync(a);
  expectExit(0, ['check', folder], /warning: this compressed copy is missing/);
  rewrite(bytes => bytes.subarray(0, -3))(b);
  fs.writeFileSync(c, gzipSync('other'));
  fs.writeFileSync(path.join(folder, 'model.json.gz'), gzipSync('{}'));
  assertProblems(folder, [/bin.gz: .*damaged/, /bin.gz: .*stale/, /model.json.gz: .*stale/]);
});

test('what is not JSON is named', t => {
  const folder = ownModel(t), file = path.join(folder, 'model.json');
  const whole = fs.readFileSync(file, 'utf8');
  const texts = [[HTML, /an HTML page/], [LFS, /Git LFS/], ['', /empty/], [whole.slice(0, 100), /invalid JSON at line 1/],
    [`${whole}}`, /invalid JSON at line 2/], ['[1]', /no modelTopology/], ['['.repeat(100_000), /invalid JSON/]];
  for (const [text, cause] of texts) {
    fs.writeFileSync(file, text);
    assertProblems(folder, [new RegExp(`model.json: .*${cause.source}`)]);
  }
});

test('a BOM, CRLF and reformatting change nothing', t => {
  const folder = ownModel(t);
  const sorted = (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value);
  fs.writeFileSync(path.join(folder, 'model.json'), `\ufeff${JSON.stringify(readJson(folder, 'model.json'), sorted, '\t').replaceAll('\n', '\r\n')}`);
  assert.match(tf2js('check', path.join(folder, 'model.json')).stdout, /OK.*digests match/);
});

const weightOf = model => model.weightsManifest[0].weights[0];
const nodeOf = (model, name) => model.modelTopology.node.find(entry => entry.name === name);
const layersOf = model => model.modelTopology.model_config.config.layers;
const quantize = quantization => model => Object.assign(weightOf(model), { quantization });

const EDITS = [
  [ownModel, m => { weightOf(m).name = 'other'; }, /layer_0\/w: the manifest has no weight/],
  [ownModel, m => { weightOf(m).shape = [2, 1000]; }, /declares float32\[2000\], but the manifest's weight is float32\[2,1000\]/],
  [ownModel, m => { weightOf(m).dtype = 'int32'; }, /declares float32\[2000\], but the manifest's weight is int32/],
  [ownModel, m => { weightOf(m).shape = [1999]; }, /group 1 take \d+ bytes, but its shards hold/],
  [ownModel, m => { weightOf(m).shape = [-1]; }, /not a size/],
  [ownModel, m => { weightOf(m).shape = [2 ** 40, 2 ** 40]; }, /too large/],
  [ownModel, m => { weightOf(m).dtype = 'int64'; }, /cannot load the dtype int64/],
  [ownModel, quantize(null), /quantization names none of/],
  [ownModel, quantize({ dtype: 'int4' }), /quantization names none of/],
  [ownModel, quantize({ dtype: 'uint8', min: 0 }), /quantization's scale/],
  [ownModel, quantize({ dtype: 'uint8', min: [0, 1], scale: 1 }), /quantization's min/],
  [ownModel, m => m.weightsManifest[0].paths.reverse(), /does not list the shards that were written/],
  ...['../x.bin', '/etc/hostname', 'a/../../x.bin', 'https://example.com/x.bin'].map(name =>
    [ownModel, m => { m.weightsManifest[0].paths[0] = name; }, /leaves the model's folder/]),
  [ownModel, m => { nodeOf(m, 'layer_1').input[0] = 'ghost'; }, /layer_1: it needs ghost, which is missing/],
  [ownModel, m => { nodeOf(m, 'layer_1').input[0] = 'x:1'; }, /an output that Placeholder does not have/],
  [ownModel, m => { nodeOf(m, 'layer_1').input.push('^ghost'); }, /waits for ghost/],
  [ownModel, m => { nodeOf(m, 'layer_1').input[0] = 'y'; }, /cycle/],
  [ownModel, m => { nodeOf(m, 'layer_1').input.pop(); }, /Mul cannot take 1 input/],
  [ownModel, m => { nodeOf(m, 'layer_1').input = 'x'; }, /not a list of names/],
  [ownModel, m => { nodeOf(m, 'layer_1').op = 'Erfinv'; }, /layer_1: Erfinv cannot run/],
  [ownModel, m => m.modelTopology.node.push(nodeOf(m, 'y')), /y: duplicate name/],
  [ownModel, m => { m.signature.outputs.y.name = 'ghost:0'; }, /y: it needs ghost:0/],
  [ownModel, m => { delete m.modelTopology.versions; }, /no versions/],
  [ownModel, m => { delete m.modelTopology.node; }, /no list of nodes/],
  [layersModel, m => { m.weightsManifest[0].paths = []; }, /but its shards hold 0/],
  [layersModel, m => { layersOf(m)[2].config.units = 61; }, /dense: .*does not suit units = 61/],
  [layersModel, m => { layersOf(m)[2].config.use_bias = false; }, /dense\/bias: .*no layer takes it/],
  [layersModel, m => { layersOf(m)[1].config.use_bias = true; }, /lstm: the manifest has no weight lstm\/bias/],
  [layersModel, m => { layersOf(m)[2].inbound_nodes[0][0][0] = 'ghost'; }, /dense: it needs the layer ghost/],
  [layersModel, m => { layersOf(m)[0].config = { name: 'in', batch_shape: [null, 5, 100] }; }, /Keras 3/],
];

test('each edit to model.json is named', t => {
  const folders = new Map([ownModel, layersModel].map(make => [make, make(t)]));
  for (const [make, edit, pattern] of EDITS) {
    const file = path.join(folders.get(make), 'model.json'), whole = fs.readFileSync(file);
    editModel(folders.get(make), edit);
    assert.match(problemsIn(folders.get(make)).join('\n'), pattern);
    fs.writeFileSync(file, whole);
  }
});

test('a layer that TF.js lacks gets a warning', t => {
  const folder = layersModel(t);
  assert.doesNotMatch(tf2js('check', folder).stderr, /warning/);
  editModel(folder, model => { layersOf(model)[2].class_name = 'Mine'; });
  expectExit(0, ['check', folder], /warning: stock TF.js may fail to load it: .*Mine/);
});

test('a record of a later version is ignored, with a warning', t => {
  const folder = ownModel(t);
  editModel(folder, model => { model.tf2js.version = 2; });
  expectExit(0, ['check', folder], /not of version 1[^]*no digests/);
});

test("the back ends' rules apply to anyone's graph", t => {
  const shape = { shape: { dim: [2, 2].map(size => ({ size })) } };
  const model = foreignGraph([node('y', 'Einsum', ['x', 'x'], { equation: { s: btoa('ab,bc->ac') } })]);
  model.modelTopology.node[0].attr.shape = shape;
  const folder = writeForeignModel(scratch(t), model);
  assert.deepEqual(tf2jsJson('check', folder).models[0].backends, ['cpu', 'webgl', 'webgpu']);
  assert.match(problemsIn(folder, '--backends', 'wasm')[0], /y: Einsum cannot run on wasm/);
  editModel(folder, edited => { nodeOf(edited, 'y').op = 'Mine'; });
  expectExit(1, ['check', folder], /Mine cannot run/);
  tf2js('check', folder, '--allow-op', 'Mine');
});

test('a table whose entries do not fit it is named', t => {
  const words = { dtype: 'string', values: ['a', '\ufeffb'] };
  const table = node('table', 'HashTableV2', [], { key_dtype: { type: 'DT_STRING' }, value_dtype: { type: 'DT_FLOAT' } });
  const filling = [table, node('keys', 'Const'), node('values', 'Const'), node('fill', 'LookupTableImportV2', ['table', 'keys', 'values'])];
  const nodes = [table, node('found', 'LookupTableFindV2', ['table', 'asked', 'fallback']), node('y', 'Mul', ['x', 'found'])];
  const misfits = [[{ dtype: 'int32', values: [1, 2] }, { values: [5, 6] }], [words, words], [words, { values: [5] }]];
  for (const [keys, values] of misfits) {
    const weights = [{ name: 'keys', ...keys }, { name: 'values', ...values }, { name: 'asked', ...words }, { name: 'fallback', values: [0], shape: [] }];
    const folder = writeForeignModel(scratch(t), foreignGraph(nodes, weights, { modelInitializer: { node: filling } }));
    expectExit(1, ['check', folder], /table: .*a table from string to float32 cannot hold the keys/);
  }
});

test('several models are all checked, and the worst status wins', t => {
  const [good, bad] = [ownModel(t), ownModel(t)];
  fs.rmSync(path.join(bad, shardsOf(bad)[0]));
  const run = expectExit(1, ['check', bad, good, '--json'], /1 of 2 models failed/);
  assert.deepEqual(JSON.parse(run.stdout).models.map(model => model.ok), [false, true]);
  expectExit(3, ['check', bad, scratch(t)], /model.json: No such file/);
});
