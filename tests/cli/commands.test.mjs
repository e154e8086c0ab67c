// inspect, run, ops and the help texts.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { writeGraph } from './graph_text.mjs';
import { expectExit, program, scratch, tf2js, tf2jsJson } from './tool.mjs';

const DEMO = 'testdata/demo/shapes.pb';
const COMMANDS = ['convert', 'check', 'verify', 'run', 'inspect', 'diff', 'ops'];

test('inspect shows inputs, outputs, ops and sizes', () => {
  const report = tf2jsJson('inspect', DEMO);
  assert.deepEqual([report.convertible, report.ops.Conv2D, report.outputs[0].name], [true, 3, 'probabilities']);
  assert.match(tf2js('inspect', DEMO).stdout, /ApplyMomentum[^]*Inputs +image[^]*Converts +to \d+ nodes/);
  expectExit(2, ['inspect', DEMO, '--outputs=nothing']);
});

test('inspect lists what blocks conversion, and succeeds', t => {
  const model = writeGraph(scratch(t), g => g.op('Tanh', [g.op('Twiddle', [g.input('x', [2])])]));
  assert.equal(JSON.parse(expectExit(0, ['inspect', model, '--json'], /Twiddle/).stdout).convertible, false);
});

test("a model's names stay text on a terminal and in DOT", t => {
  const name = 'a"];\u001b[31m<b>&';
  const model = path.join(scratch(t), 'model.pbtxt');
  const escaped = 'a\\"];\\033[31m<b>&';
  fs.writeFileSync(model, `node { name: "${escaped}" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "y" op: "Tanh" input: "${escaped}" }`);
  for (const extra of [[], ['--ir'], ['--dot']]) assert.ok(!tf2js('inspect', model, ...extra).stdout.includes('\u001b'));
  assert.ok(tf2js('inspect', model, '--dot').stdout.includes('a\\"];\\\\x1b[31m<b>&amp;"'));
  assert.equal(tf2jsJson('inspect', model).inputs[0].name, name);
});

test('run feeds and fetches any tensor', t => {
  const folder = scratch(t);
  const model = writeGraph(folder, g => g.op('Neg', [g.op('Square', [g.op('Exp', [g.input('x', [2])], { name: 'e' })], { name: 's' })], { name: 'y' }));
  const [fed, fetched] = ['e.npy', 's.npy'].map(name => path.join(folder, name));
  writeTensor(fed, { dtype: 'float64', shape: [2], values: [3, 4] });
  tf2js('run', model, `--feed=e=${fed}`, `--fetch=s=${fetched}`);
  assert.deepEqual(readTensor(fetched).values, [9, 16]);
  assert.match(tf2js('run', model, `--feed=e:0=${fed}`).stdout, /y +float32\[2\] +-9 -16/);
  expectExit(2, ['run', model, `--fetch=y=${fetched}`], /x: this input.*has no value/);
  expectExit(3, ['run', model, `--feed=x=${path.join(folder, 'missing.npy')}`], /missing\.npy/);
});

test('run times a model on synthetic inputs', () => {
  const report = tf2jsJson('run', DEMO, '--set=is_training=false', '--set=keep_prob=1', '--repeat=3');
  assert.ok(report.median_ms > 0 && report.nodes_on_cpu > 0 && report.nodes_on_gl === 0);
  assert.deepEqual(report.outputs[0].shape, [1, 4]);
});

test('ops tells what happens to an op, and the docs hold its table', () => {
  assert.deepEqual(tf2jsJson('ops', 'Erfc').ops, [{ op: 'Erfc', executed: true, cpu: 'rewritten', wasm: 'rewritten', webgl: 'rewritten', webgpu: 'rewritten' }]);
  assert.match(tf2js('ops', 'Conv2D').stdout, /Conv2D +yes +checked/);
  expectExit(2, ['ops', 'Conv2d'], /Did you mean Conv2D/);
  assert.ok(fs.readFileSync('docs/reference/ops.md', 'utf8').endsWith(tf2js('ops', '--markdown').stdout), 'run `make docs`');
});

test('--help and the man page have every option of the table, and no other', () => {
  const optionsIn = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();
  const table = optionsIn(['src/driver/options.def', 'src/cli/flags.def'].map(file => fs.readFileSync(file, 'utf8')).join(''),
    /^DEFINE_OPTION\(\w+, "([\w-]+)", (?!NULL, "")/gm);
  const help = COMMANDS.map(command => tf2js(command, '--help').stdout).join('');
  const manual = fs.readFileSync('man/tf2js.1', 'utf8');
  assert.ok(table.length > 40);
  assert.deepEqual(optionsIn(help, /^ +--([\w-]+)/gm), table);
  assert.deepEqual(optionsIn(manual, /^\.It Fl -([\w-]+)/gm), table);
  assert.deepEqual(optionsIn(manual, /^\.It Cm (\w+)/gm), [...COMMANDS].sort());
  for (const command of COMMANDS) assert.match(tf2js('--help').stdout, new RegExp(`^ +${command} `, 'm'));
});

test('wrong commands exit 2, and --json still gives one object', () => {
  assert.match(tf2js('--version').stdout, /^tf2js \d+\.\d+\.\d+\n$/);
  expectExit(2, [], /a command is needed/);
  expectExit(2, ['covert', 'a', 'b'], /Did you mean convert/);
  assert.equal(JSON.parse(expectExit(2, ['convert', DEMO, '--json'], /too few operands/).stdout).exit_status, 2);
});

test('the list of passes in a usage message is whole', () => {
  const passes = /The passes are (.*)\./.exec(expectExit(2, ['convert', DEMO, 'out', '--dump-after=nothing']).stderr)[1].split(', ');
  assert.ok(passes.includes('lower') && passes.includes('lower-quantized') && passes.includes('optimize'));
  assert.equal(new Set(passes).size, passes.length);
});

test('--limit holds for a pipe', () => {
  const run = limit => spawnSync('bash', ['-c', '"$0" inspect <(cat "$1") --limit "decompressed-bytes=$2"', program, DEMO, limit], { encoding: 'utf8' });
  assert.equal(run('1M').status, 0);
  assert.equal(run('100K').status, 3);
  assert.match(run('100K').stderr, /exceed the limit of 102400[^]*--limit decompressed-bytes=N/);
});

test('--backend is still taken for --executor', () => {
  for (const flag of ['--backend', '--executor']) {
    assert.equal(tf2jsJson('run', DEMO, '--set=is_training=false', '--set=keep_prob=1', flag, 'cpu').nodes_on_gl, 0);
    expectExit(2, ['run', DEMO, `${flag}=wasm`], /--executor takes cpu\|gl\|gl16/);
  }
});
