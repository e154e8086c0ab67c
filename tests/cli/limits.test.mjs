// What docs/reference/guarantees.md promises of limits, paths and scale.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import zlib from 'node:zlib';
import { dtype, writeGraph } from './graph_text.mjs';
import { editModel, foreignGraph, node, shardsOf, writeForeignModel } from './models.mjs';
import { convertedText, copyOf, fileWith, recorded } from './recorded.mjs';
import { expectExit, program, scratch, tf2js } from './tool.mjs';

// The limit on CPU time is no benchmark. It turns a hang into a failure.
const CRAMPED = 'ulimit -v 1000000 && ulimit -t 30';
const SMALL_STACK = 'ulimit -s 256';

function expectWithin(limits, status, args, pattern) {
  const run = spawnSync('sh', ['-c', `${limits} && exec "$@"`, 'sh', program, ...args, '--threads=2'], { encoding: 'utf8' });
  assert.equal(run.status ?? run.signal, status, run.stderr.slice(0, 2000));
  assert.match(run.stdout + run.stderr, pattern);
  return run;
}

const expectRefusal = (t, model, cause, ...args) => expectWithin(CRAMPED, 3, ['convert', model, scratch(t), ...args], cause);

const MILLION = 1 << 20;
const TOO_LARGE = /exceed the limit[^]*--limit tensor-bytes/;

const hugeTensors = {
  'a constant': g => g.constant([1], [MILLION, MILLION]),
  'a constant that lists its first values': g => g.constant([1, 2], [MILLION, MILLION]),
  Fill: g => g.op('Fill', [g.ints([MILLION, MILLION]), g.scalar(1)]),
  Tile: g => g.op('Tile', [g.constant([1], [1, 1]), g.ints([MILLION, MILLION])]),
  Range: g => g.op('Range', [g.scalar(0), g.scalar(1e12), g.scalar(1)]),
  Pad: g => g.op('Pad', [g.constant([1], [1, 1]), g.ints([0, MILLION, 0, MILLION], [2, 2])]),
  broadcasting: g => g.op('Mul', [g.constant([1], [MILLION, 1]), g.constant([1], [1, MILLION])]),
};

for (const [name, build] of Object.entries(hugeTensors)) {
  test(`4 TiB from ${name}`, t => {
    const model = writeGraph(scratch(t), g => g.op('Mul', [build(g), g.input('x', [])], { name: 'y' }));
    expectRefusal(t, model, TOO_LARGE);
    expectWithin(CRAMPED, 3, ['run', model], TOO_LARGE);
  });
}

test('a weight of 4 TiB in a manifest', t => {
  const weights = [{ name: 'w', values: [1], shape: [MILLION, MILLION] }];
  expectRefusal(t, writeForeignModel(scratch(t), foreignGraph([node('y', 'Mul', ['x', 'w'])], weights)), TOO_LARGE);
});

test('a tensor within the limit, but beyond the memory', t => {
  const model = writeGraph(scratch(t), g => g.op('Tile', [g.input('x', [1]), g.ints([400 * MILLION])]));
  expectWithin(CRAMPED, 0, ['convert', model, scratch(t)], /NOT VERIFIED.*would take about/);
});

test('running out of memory names the file, the stage and a way out', t => {
  const large = writeGraph(scratch(t), g => g.op('Tile', [g.input('x', [1]), g.ints([400 * MILLION])]));
  const unmappable = fileWith(t, '');
  fs.truncateSync(unmappable, 1500 * MILLION);
  for (const [model, stage, wayOut] of [[large, 'running', /--inputs/], [unmappable, 'reading', /more memory/]]) {
    const message = new RegExp(`${model}: out of memory while ${stage}`);
    assert.match(expectWithin(CRAMPED, 4, ['run', model], message).stderr, wayOut);
    const { error, ok, exit_status } = JSON.parse(expectWithin(CRAMPED, 4, ['run', model, '--json'], message).stdout);
    assert.deepEqual([error.cause, ok, exit_status], ['system', false, 4]);
    assert.match(error.message, message);
    assert.match(error.remedy, wayOut);
  }
});

const functionOf = (name, resultType, result, nodes) => `function {
  signature { name: "${name}" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: ${resultType} } }
  ${nodes} ret { key: "y" value: "${result}" } }`;
const calling = name => ({ text: `func { name: "${name}" }` });

function graphWithLibrary(t, op, attrs, ...functions) {
  const model = writeGraph(scratch(t), g => g.op(op, [g.input('x', [])], { name: 'y', ...attrs }));
  fs.appendFileSync(model, `library { ${functions.join(' ')} }`);
  return model;
}

/** Each function calls the next `width` times. */
function nestedCalls(t, depth, width) {
  const calls = k => Array.from({ length: width }, (_, i) =>
    `node_def { name: "c${i + 1}" op: "PartitionedCall" input: "${i ? `c${i}:output:0` : 'x'}" attr { key: "f" value { func { name: "f${k + 1}" } } } }`);
  const levels = Array.from({ length: depth }, (_, k) => functionOf(`f${k}`, 'DT_FLOAT', `c${width}:output:0`, calls(k).join(' ')));
  return graphWithLibrary(t, 'PartitionedCall', { f: calling('f0') }, ...levels, functionOf(`f${depth}`, 'DT_FLOAT', 'x', ''));
}

test('functions that nest or expand too far', t => {
  expectRefusal(t, nestedCalls(t, 20_000, 1), /nest more than 100/);
  expectRefusal(t, nestedCalls(t, 40, 2), /--limit nodes/);
});

test('a loop that never ends', t => {
  const model = graphWithLibrary(t, 'While', { cond: calling('always'), body: calling('negate') },
    functionOf('always', 'DT_BOOL', 'same:z:0', 'node_def { name: "same" op: "Equal" input: ["x", "x"] }'),
    functionOf('negate', 'DT_FLOAT', 'minus:y:0', 'node_def { name: "minus" op: "Neg" input: "x" }'));
  expectWithin(CRAMPED, 3, ['run', model], /--limit loop-iterations/);
  expectWithin(CRAMPED, 0, ['convert', model, scratch(t)], /NOT VERIFIED: .*loop iterations/);
});

test('more nodes than the limit', t => {
  const emptyNode = Buffer.from('\n\x09\n\x01a\x12\x04NoOp', 'latin1');
  expectRefusal(t, fileWith(t, Buffer.concat(Array(2_000_001).fill(emptyNode))), /--limit nodes/);
});

test('more outputs than the limit, in a TF.js model', t => {
  const many = make => writeForeignModel(scratch(t), foreignGraph([...Array.from({ length: 200 }, make), node('y', 'Neg', ['x'])]));
  expectRefusal(t, many((_, k) => node(`u${k}`, 'Custom', [k ? `u${k - 1}:65535` : 'x'])), /counted as a node/);
  expectRefusal(t, many((_, k) => node(`u${k}`, 'Unpack', ['x'], { num: { i: '65535' } })), /counted as a node/);
});

test('text that nests without end', t => {
  const attr = `node { name: "y" op: "NoOp" attr { key: "f" value { ${'func { attr { value { '.repeat(100_000)}`;
  expectRefusal(t, fileWith(t, attr), /truncated/);
  expectRefusal(t, fileWith(t, `{"modelTopology": ${'['.repeat(100_000)}`, 'model.json'), /invalid JSON/);
  expectRefusal(t, fileWith(t, `{"modelTopology": {"class_name": ${'['.repeat(500)}${']'.repeat(500)}}}`, 'model.json'), /nest/);
});

/** A zip of deflated entries, each of which claims to hold `size` bytes. */
function zipOf(names, content, size = content.length) {
  const packed = zlib.deflateRawSync(content), crc = zlib.gzipSync(content).subarray(-8, -4);
  const word = (bytes, value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer, 0, bytes);
  const shared = name => [word(4, 20), word(2, 8), word(4, 0), crc, word(4, packed.length), word(4, size), word(4, name.length)];
  const locals = names.map(name => Buffer.concat([Buffer.from('PK\x03\x04'), ...shared(name), Buffer.from(name), packed]));
  const offset = count => Buffer.concat(locals.slice(0, count)).length;
  const list = Buffer.concat(names.flatMap((name, i) =>
    [Buffer.from('PK\x01\x02'), word(2, 20), ...shared(name), Buffer.alloc(10), word(4, offset(i)), Buffer.from(name)]));
  return Buffer.concat([...locals, list, Buffer.from('PK\x05\x06'), word(4, 0), word(2, names.length), word(2, names.length),
    word(4, list.length), word(4, offset(names.length)), word(2, 0)]);
}

test('compressed files that grow too much', t => {
  const growth = /decompressed data exceeds the limit/;
  const zeros = Array(512).fill(zlib.gzipSync(Buffer.alloc(8 << 20)));
  expectRefusal(t, fileWith(t, Buffer.concat([zlib.gzipSync(fs.readFileSync(recorded('formats/text_graph.pb'))), ...zeros])), growth);
  const archive = zipOf(['config.json', 'metadata.json', 'model.weights.h5'], Buffer.from('{}'), 3e9);
  expectRefusal(t, fileWith(t, archive, 'model.keras'), growth);
});

test("a zip entry's name is never a path", t => {
  const folder = scratch(t), archive = path.join(folder, 'inner', 'samples.npz');
  fs.mkdirSync(path.dirname(archive));
  fs.writeFileSync(archive, zipOf(['../x.npy'], fs.readFileSync('testdata/samples/x.npy')));
  tf2js('run', writeGraph(scratch(t), g => g.op('Neg', [g.input('x', [-1, 2, 3])])), '--data', archive);
  assert.deepEqual(fs.readdirSync(folder), ['inner']);
});

/** Moves a file or folder into `store`, and leaves a link to it. */
function linkInto(store, file) {
  const moved = path.join(store, `blob-${path.basename(file)}`);
  fs.renameSync(file, moved);
  fs.symlinkSync(moved, file);
}

const scaling = t => writeForeignModel(scratch(t), foreignGraph([node('y', 'Mul', ['x', 'w'])], [{ name: 'w', values: [2] }]));

for (const shard of ['../outside.bin', 'a/../../outside.bin', '/outside.bin', '..\\outside.bin', 'file:///outside.bin']) {
  test(`the shard path ${shard}`, t => {
    const model = scaling(t);
    editModel(model, json => { json.weightsManifest[0].paths = [shard]; });
    expectRefusal(t, model, /leaves the model's folder/);
    expectExit(1, ['check', model], /leaves the model's folder/);
  });
}

test('a shard that links out of the folder', t => {
  const model = scaling(t), store = scratch(t);
  linkInto(store, path.join(model, shardsOf(model)[0]));
  expectRefusal(t, model, /link that leaves the model's folder/);
  expectExit(1, ['check', model], /link that leaves the model's folder[^]*cp -rL/);
  expectExit(3, ['diff', model, model], /link that leaves the model's folder/);
  linkInto(store, path.join(model, 'model.json'));
  tf2js('check', model);
});

for (const linked of ['assets/words.txt', 'assets']) {
  test(`${linked} as a link out of the folder`, t => {
    const model = copyOf(t, 'formats/vocabulary'), store = scratch(t), wanted = convertedText(t, model);
    linkInto(store, path.join(model, linked));
    expectRefusal(t, model, /words.txt: this link leaves the model's folder/);
    linkInto(store, path.join(model, 'saved_model.pb'));
    assert.equal(convertedText(t, model), wanted);
  });
}

for (const name of ['assets/words.txt', 'variables/variables.data-00000-of-00001']) {
  test(`a pipe in place of ${name}`, t => {
    const model = copyOf(t, 'formats/vocabulary');
    fs.rmSync(path.join(model, name));
    assert.equal(spawnSync('mkfifo', [path.join(model, name)]).status, 0);
    expectExit(3, ['convert', model, scratch(t)], /is a pipe/);
  });
}

test('a chain of 200,000 nodes converts and verifies on a small stack', t => {
  const steps = ['Sin', 'Identity', 'Neg', 'Tan'], out = scratch(t);
  const model = writeGraph(scratch(t), g => {
    let last = g.input('x', [-1, 4]);
    for (let i = 0; i < 200_000; i++) last = g.op(steps[i % steps.length], [last]);
  });
  expectWithin(SMALL_STACK, 0, ['convert', model, out, '--require-verify'], /150001 nodes[^]*Verified/);
});

/** The shard is sparse, and takes no room. */
function modelOfSizes(t, sizes) {
  const weights = sizes.map((size, i) => ({ name: `w${i}`, values: [1], shape: [size / 4] }));
  const model = writeForeignModel(scratch(t), foreignGraph([node('y', 'Neg', ['x'])], weights));
  fs.truncateSync(path.join(model, shardsOf(model)[0]), sizes.reduce((a, b) => a + b));
  return model;
}

const GIB = 2 ** 30;
const tooMuchForTfjs = [
  [[1.5 * GIB], /w0 takes 1.5 GiB, which is more than fits in a WebGL texture/],
  [[2 * GIB], /w0 takes 2.0 GiB, which is more than many browsers allow one tensor/],
  [[GIB, GIB, GIB], /take 3.0 GiB once loaded, too much for model.save/],
  [Array(5).fill(GIB), /take 5.0 GiB once loaded, too much for the wasm back end/],
  [Array(100_001).fill(4), /more than 100000 weights/],
];

for (const [sizes, warning] of tooMuchForTfjs) {
  test(`check warns: ${warning.source}`, t => expectExit(0, ['check', modelOfSizes(t, sizes)], warning));
}

test('convert warns of a tensor that only the run makes, if TF.js cannot hold it', t => {
  const model = writeGraph(scratch(t), g => g.op('Cast', [g.op('Tile', [g.input('x', [1]), g.ints([600 * MILLION])])], { DstT: dtype('DT_INT32') }));
  expectWithin(CRAMPED, 0, ['convert', model, scratch(t), '--no-verify'], /takes 2.3 GiB, which is more than many browsers allow/);
});
