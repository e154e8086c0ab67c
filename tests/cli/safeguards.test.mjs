// No command trusts a damaged shard, or overwrites what the user cannot get back.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { copyFolder, editModel, foreignGraph, node, shardsOf, snapshot, writeForeignModel, writeRandomGraph } from './models.mjs';
import { recorded } from './recorded.mjs';
import { expectExit, scratch, tf2js } from './tool.mjs';

function converted(t, kind, ...options) {
  const root = scratch(t), folder = path.join(root, 'web');
  const source = kind === 'layers' ? recorded('keras/classifier_keras2.h5') : writeRandomGraph(path.join(root, 'model.pb'), [40, 30]);
  tf2js('convert', source, folder, '--to', kind, ...options);
  return { root, folder, source };
}

function assertRefused(folder, args, pattern) {
  const before = snapshot(folder);
  expectExit(2, args, pattern);
  assert.deepEqual(snapshot(folder), before, args.join(' '));
}

for (const [kind, shards] of [['graph', 'stable'], ['layers', 'fixed']]) {
  test(`every command finds a damaged shard of a ${kind} model`, t => {
    const { root, folder, source } = converted(t, kind, '--shards', shards);
    const good = copyFolder(folder, path.join(root, 'good')), out = path.join(root, 'out');
    const shard = path.join(folder, shardsOf(folder)[0]), bytes = fs.readFileSync(shard);
    bytes[0] ^= 1;
    fs.writeFileSync(shard, bytes);
    const named = new RegExp(`${shard}: .*wrong SHA-256 digest.*\n  Copy the file again`);
    const reading = [['convert', folder, out], ['convert', folder, out, '--no-verify'], ['run', folder, '--profile'], ['inspect', folder],
      ['inspect', folder, '--dot'], ['verify', folder, good], ['diff', good, folder], ['diff', folder, good]];
    for (const args of reading) expectExit(3, args, named);
    for (const args of [['verify', source, folder], ['check', folder]]) expectExit(1, args, named);
    assert.ok(!fs.existsSync(out));

    editModel(folder, model => { delete model.tf2js; });
    for (const args of reading) tf2js(...args);
  });
}

test('diff needs only model.json where it has digests', t => {
  const { root, folder } = converted(t, 'graph');
  const old = copyFolder(folder, path.join(root, 'old'));
  fs.rmSync(path.join(old, shardsOf(old)[0]));
  tf2js('diff', old, folder);
});

test('a model is not converted onto itself, by whatever path', t => {
  const { root, folder } = converted(t, 'layers');
  const alias = path.join(root, 'alias'), links = path.join(root, 'links');
  fs.symlinkSync('web', alias);
  fs.mkdirSync(links);
  for (const name of fs.readdirSync(folder)) fs.symlinkSync(`../web/${name}`, path.join(links, name));
  const pairs = [[folder, folder], [`${folder}/model.json`, `${folder}/`], [alias, folder], [folder, alias], [links, folder],
    [path.relative('.', folder), folder], [folder, `${folder}/new/..`]];
  for (const pair of pairs) assertRefused(folder, ['convert', ...pair, '--quantize', 'uint8'], /would destroy model.json[^]*another folder/);

  const before = snapshot(folder);
  tf2js('convert', folder, links);
  tf2js('convert', folder, path.join(folder, 'small'));
  assert.deepEqual(snapshot(folder), { ...before, small: 'folder' });
});

test("the source's shards are neither overwritten nor swept away", t => {
  for (const shards of ['stable', 'fixed']) {
    const { folder } = converted(t, 'layers', '--shards', shards);
    const source = path.join(folder, 'float.json');
    fs.copyFileSync(path.join(folder, 'model.json'), source);
    assertRefused(folder, ['convert', source, folder, '--quantize', 'uint8', '--shards', shards], /would destroy .*\.bin/);
    tf2js('convert', source, folder, '--quantize', 'uint8', '--keep-old-shards');
    tf2js('check', source, folder);
  }
});

test('a model.json that is no TF.js model stays, and a damaged model is replaced', t => {
  const { folder, source } = converted(t, 'graph');
  const file = path.join(folder, 'model.json'), whole = fs.readFileSync(file, 'utf8');
  for (const mine of ['{"name": "mine"}', '{"class_name": "Sequential", "config": {}}', '[1]', '// notes\n{a: 1}', '{"modelTopology": 1}']) {
    fs.writeFileSync(file, mine);
    assertRefused(folder, ['convert', source, folder], /model.json: this file would be overwritten, and it is not a TF.js model\n {2}Move it/);
  }
  for (const damaged of ['', whole.slice(0, 30), whole.slice(0, -5), `<<<<<<< HEAD\n${whole}`]) {
    fs.writeFileSync(file, damaged);
    tf2js('convert', source, folder);
    assert.equal(fs.readFileSync(file, 'utf8'), whole);
  }
});

test('numbered shards replace those of the model in the folder, and no others', t => {
  const source = writeRandomGraph(path.join(scratch(t), 'model.pb'), [4, 3]);
  const folder = writeForeignModel(scratch(t), foreignGraph([node('y', 'Mul', ['x', 'w'])], [{ name: 'w', values: [2] }]));
  const [usual, other] = ['model.json', 'other.json'].map(name => path.join(folder, name));
  fs.renameSync(usual, other);
  assertRefused(folder, ['convert', source, folder, '--shards', 'fixed'], /group1-shard1of1.bin: this file would be overwritten/);
  fs.writeFileSync(`${usual}.gz`, gzipSync('mine'));
  assertRefused(folder, ['convert', source, folder, '--gzip'], /model.json.gz: this file would be overwritten/);
  fs.renameSync(other, usual);
  tf2js('convert', source, folder, '--shards', 'fixed', '--gzip');
  tf2js('check', folder);
});

test('run saves nothing over its model or its samples', t => {
  const { root, folder, source } = converted(t, 'graph');
  const x = path.join(root, 'x.json'), link = path.join(root, 'link.npy');
  fs.writeFileSync(x, '{"shape": [1], "values": [1]}');
  fs.symlinkSync(path.join(folder, shardsOf(folder)[0]), link);
  for (const saving of [`--fetch=y=${folder}/model.json`, `--fetch=y=${link}`, `--trace=${folder}/model.json`]) {
    assertRefused(folder, ['run', folder, `--feed=x=${x}`, saving], /would overwrite the model\n {2}Name another file/);
  }
  assertRefused(root, ['run', source, `--trace=${source}`], /would overwrite the model/);
  assertRefused(root, ['run', source, `--feed=x=${x}`, `--trace=${x}`], /would overwrite an input/);
  const state = path.join(root, 'state.npy');
  tf2js('run', source, `--feed=x=${x}`, `--fetch=x=${state}`);
  tf2js('run', source, `--feed=x=${state}`, `--fetch=x=${state}`);
  assertRefused(root, ['run', source, `--data=${state}`, `--fetch=y=${state}`], /would overwrite the samples/);
});

test('--max-bytes is checked before verifying', t => {
  const source = writeRandomGraph(path.join(scratch(t), 'model.pb'), [5000, 4200]);
  for (const options of [[], ['--quantize=uint8'], ['--max-error=0.1']]) {
    const run = expectExit(1, ['convert', source, scratch(t), '--max-bytes=6000', '--json', ...options], /above the 6000 of --max-bytes/);
    assert.equal(JSON.parse(run.stdout).samples, 0);
  }
  tf2js('convert', source, scratch(t), '--max-bytes=12000', '--quantize=uint8');
});
