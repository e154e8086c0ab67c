// Names and paths stay text in all that the program prints, and its suggestions can be pasted.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { GraphText, dtype } from './graph_text.mjs';
import { editModel, foreignGraph, node, writeForeignModel } from './models.mjs';
import { attempt, program, scratch } from './tool.mjs';

const TAIL = '\nFORGED\r\x1b[31m]\x9b\u2028\u202e\x7f\x03 $(echo x)\'"\\x41%s';
const awkward = stem => `${stem}${TAIL}`;
// GitHub Actions obeys lines that start so. A node that others read cannot have colons in its name.
const command = stem => `::error::${awkward(stem)}`;
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028-\u202e]/u;

/** Saves a graph under an awkward path. `~` in a name stands for a byte that is not UTF-8. */
function save(folder, build) {
  const graph = new GraphText(), file = path.join(folder, command('model'));
  build(graph);
  const octal = (_, hex) => `\\${parseInt(hex, 16).toString(8).padStart(3, '0')}`;
  fs.writeFileSync(file, String(graph).replaceAll(/\\u00(..)/g, octal).replaceAll('~', '\\377'));
  return file;
}

const escapedOp = stem => JSON.stringify(awkward(stem)).slice(1, -1);

/** Runs the command as text and as JSON. */
function assertStaysText(args, cwd) {
  for (const words of [args, [...args, '--json']]) {
    const run = attempt(words, { encoding: 'buffer', cwd });
    const [stdout, stderr] = [run.stdout, run.stderr].map(bytes => new TextDecoder('utf-8', { fatal: true }).decode(bytes));
    assert.ok(run.status >= 0 && run.status <= 4 && run.signal === null, stderr);
    assert.doesNotMatch(stdout + stderr, UNPRINTABLE);
    assert.doesNotMatch(stdout + stderr, /^\s*(::|FORGED)/m);
    if (words.includes('--json')) JSON.parse(stdout);
    else assert.match(stdout + stderr, /FORGED/, `${args[0]} printed no awkward text`);
  }
}

const [X, FLAG, Y] = [awkward('x'), awkward('flag'), command('y')];

function branching(g) {
  const fork = g.op('Switch', [g.input(X, [-1, 2]), g.input(FLAG, [], 'DT_BOOL')], { name: awkward('switch'), T: dtype('DT_FLOAT') });
  const branches = [0, 1].map(port => g.op('MatMul', [`${fork}:${port}`, g.constant([1, 2, 3, port], [2, 2])], { name: awkward(`branch${port}`) }));
  g.op('Merge', branches, { name: Y, N: 2 });
}

const GRAPHS = {
  'that converts': branching,
  'with an unknown op': g => g.op(escapedOp('Op~'), [g.input(X, [2])], { name: awkward('y~'), text: awkward('value') }),
  'with a wrong attribute': g => g.op('MaxPool', [g.input(X, [1, 2, 2, 1])], { name: Y, padding: awkward('value'), ksize: [1, 1, 1, 1], strides: [1, 1, 1, 1] }),
  'with a missing node': g => g.op('Neg', [awkward('ghost')], { name: Y }),
  'with unclear outputs': g => {
    const x = g.input(X, [-1, 2]), labels = g.input(awkward('labels'), [-1, 2]);
    g.op('SoftmaxCrossEntropyWithLogits', [g.op('Relu', [x], { name: awkward('Relu') }), labels]);
    const squares = g.op('SquaredDifference', [g.op('Tanh', [x], { name: awkward('Tanh') }), labels]);
    g.op('ApplyGradientDescent', [g.op('Sum', [squares, g.ints([0, 1])])]);
  },
  'with a decoder': g => g.op('Cast', [g.op('DecodePng', [g.input(X, [], 'DT_STRING')], { name: awkward('png') })], { name: Y, DstT: dtype('DT_FLOAT') }),
};

for (const [kind, build] of Object.entries(GRAPHS)) {
  test(`a graph ${kind}`, t => {
    const folder = scratch(t), model = save(folder, build), out = command('out');
    const commands = [['convert', model, out, '--dump-after=all', '--loader'], ['convert', model, out, '--max-error=0.1', `--outputs=${Y}`],
      ['verify', model, out], ['check', out, out], ['run', model, '--profile', `--trace=${awkward('trace')}`], ['run', model, `--fetch=${Y}=y.npy`],
      ['inspect', model], ['inspect', model, '--ir'], ['inspect', model, '--dot']];
    for (const args of commands) assertStaysText(args, folder);
    assert.equal(fs.existsSync(path.join(folder, out)), build === branching);
  });
}

test('TF.js models', t => {
  const root = scratch(t), weights = [{ name: awkward('w'), values: [1, 2] }];
  const graph = foreignGraph([node('y', awkward('Op'), ['x', awkward('w')])], weights, { convertedBy: awkward('tool') });
  const layers = [{ class_name: awkward('Class'), config: { name: awkward('layer'), batch_input_shape: [null, 2] } }];
  const models = [graph, { modelTopology: { class_name: 'Sequential', config: { layers } }, weights }]
    .map((model, i) => writeForeignModel(path.join(root, awkward(i)), model));
  for (const model of models) {
    const shard = awkward('shard').replace('\\', '');
    fs.renameSync(path.join(model, 'group1-shard1of1.bin'), path.join(model, shard));
    editModel(model, json => { json.weightsManifest[0].paths = [shard]; });
    for (const args of [['check', model], ['inspect', model], ['run', model], ['convert', model, model]]) assertStaysText(args, root);
  }
  assertStaysText(['diff', writeForeignModel(path.join(root, 'empty'), foreignGraph([])), models[0]]);
});

test('words of the command line', t => {
  const folder = scratch(t), model = save(folder, branching), word = command('word');
  fs.writeFileSync(path.join(folder, word), `${word}\n`);
  const flags = ['outputs', 'inputs', 'set', 'to', 'backends', 'disable-pass', 'quantize', 'limit', 'feed', 'data', 'metadata', 'threads', word];
  for (const flag of flags) assertStaysText(['convert', model, 'out', `--${flag}=${word}`], folder);
  assertStaysText(['convert', model, 'out', '--loader', `--labels=${word}`], folder);
  for (const args of [[word, model], ['ops', word], [`--input_format=${word}`, model, 'out']]) assertStaysText(args, folder);
});

test('suggestions work when they are pasted into a shell', t => {
  const folder = scratch(t);
  const paste = (line, model) => spawnSync('bash', ['-c', `tf2js() { "$0" "$@"; }; ${line}`, program, model], { encoding: 'utf8', cwd: folder });
  const follow = (build, suggestion, start = 'tf2js convert "$1" out ') => {
    const model = save(folder, build), { stderr } = attempt(['convert', '--', model, '-out'], { cwd: folder });
    assert.match(stderr, suggestion);
    const run = paste(start + suggestion.exec(stderr)[1], model);
    assert.equal(run.status, 0, run.stderr);
    assert.doesNotMatch(run.stderr, suggestion);
  };
  follow(branching, /pass (--set .*) or --set/);
  follow(g => g.op(escapedOp('Op'), [g.input('x', [2])], { name: 'y' }), /pass (--allow-op .*)\.$/m);
  follow(g => g.op('--a $(b)', [g.input('x', [2])], { name: 'y' }), /pass (--allow-op=.*)\.$/m);
  follow(g => g.op('Cast', [g.op('DecodePng', [g.input('x', [], 'DT_STRING')], { name: 'a $(b)\n\'' })], { DstT: dtype('DT_FLOAT') }), /^ +(tf2js convert .*)$/m, '');
});
