// Runs the Makefile of docs/tasks/ci.md as it is printed there.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { writeGraph } from './graph_text.mjs';
import { snapshot, writeRandomGraph } from './models.mjs';
import { program, scratch, tf2js } from './tool.mjs';

const page = fs.readFileSync('docs/tasks/ci.md', 'utf8');
const MODELS = ['classifier', 'detector', 'third', 'fourth'];

function project(t) {
  const folder = scratch(t);
  fs.mkdirSync(path.join(folder, 'models'));
  fs.mkdirSync(path.join(folder, 'bin'));
  fs.symlinkSync(program, path.join(folder, 'bin/tf2js'));
  fs.writeFileSync(path.join(folder, 'Makefile'), /```make\n([^]*?)```/.exec(page)[1]);
  MODELS.forEach((name, i) => writeRandomGraph(path.join(folder, `models/${name}.pb`), [5000], i));
  return folder;
}

const runIn = (cwd, command, args, settings) => spawnSync(command, args,
  { cwd, encoding: 'utf8', env: { PATH: `${cwd}/bin:${process.env.PATH}`, ...settings } });

const make = (folder, settings, ...args) => runIn(folder, 'make', ['-j4', ...args], settings);

test('make -j converts and checks every model, once', t => {
  const folder = project(t), run = make(folder);
  assert.equal(run.status, 0, run.stderr);
  tf2js('check', ...MODELS.map(name => path.join(folder, 'public', name)));
  assert.equal(make(folder, {}, '--question').status, 0);
});

test('one bad model fails make, on every run, and spares the others', t => {
  const folder = project(t);
  fs.writeFileSync(path.join(folder, 'models/third.pb'), 'no model');
  for (let run = 0; run < 2; run++) assert.match(make(folder, {}, '--keep-going').stderr, /third\.checked\] Error 3/);
  assert.deepEqual(fs.readdirSync(path.join(folder, 'public')).sort(), ['classifier', 'detector', 'fourth']);
});

test('the Makefile passes, and fails at each gate without touching the published model', t => {
  const recipe = (folder, settings) => make(folder, settings, '-B', 'build/classifier.checked');
  const folder = project(t), out = path.join(folder, 'public/classifier');
  const fails = (settings, pattern) => {
    const run = recipe(folder, settings);
    assert.notEqual(run.status, 0);
    assert.match(run.stderr, pattern);
    assert.deepEqual(snapshot(out), published);
  };
  const first = recipe(folder);
  assert.equal(first.status, 0, first.stderr);
  assert.match(first.stdout, /public\/classifier: (ok|OK)/);
  const published = snapshot(out);

  fails({ MAX_BYTES: '1K' }, /--max-bytes/);
  // 8M allows these 20,000 bytes, and 10K their 8-bit form, but an exact model does not fit 10K.
  assert.equal(recipe(folder, { MAX_BYTES: '10K' }).status, 0);
  fails({ MAX_BYTES: '10K', MAX_ERROR: '1e-6' }, /--max-bytes/);
  // A constant output proves nothing, so this one cannot be verified.
  writeGraph(path.join(folder, 'models'), g => g.op('Mul', [g.input('x', [2]), g.scalar(0)]), 'classifier.pb');
  fails({}, /verif/i);
});
