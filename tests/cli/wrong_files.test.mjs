// Files that are no models, and graphs that are malformed or past a limit: exit 3, with the cause.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import zlib from 'node:zlib';
import { copyOf, fileWith, recorded } from './recorded.mjs';
import { attempt, expectExit, scratch } from './tool.mjs';

function expectRefusal(t, model, cause, ...args) {
  const out = path.join(scratch(t), 'out');
  expectExit(3, ['convert', model, out, ...args], cause);
  assert.equal(fs.existsSync(out), false);
}

const bytes = text => Buffer.from(text, 'latin1');
const LFS_POINTER = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n';
const graph = fs.readFileSync(recorded('formats/text_graph.pb'));
const tar = Buffer.concat([bytes('model/'.padEnd(257, '\0')), bytes('ustar'.padEnd(767, '\0'))]);

/** A zip that holds one empty file. */
function zipOf(name) {
  const header = (magic, size, nameLengthAt) => {
    const fixed = bytes(magic.padEnd(size, '\0'));
    fixed.writeUInt16LE(name.length, nameLengthAt);
    return Buffer.concat([fixed, bytes(name)]);
  };
  const local = header('PK\x03\x04', 30, 26), central = header('PK\x01\x02', 46, 28);
  const end = bytes('PK\x05\x06\0\0\0\0\x01\0\x01\0'.padEnd(22, '\0'));
  end.writeUInt32LE(central.length, 12);
  end.writeUInt32LE(local.length, 16);
  return Buffer.concat([local, central, end]);
}

const wrongFiles = [
  ['an empty file', '', /empty/],
  ['only comments', '# nothing\n', /empty/],
  ['a truncated graph', graph.subarray(0, 100), /truncated/],
  ['a truncated SavedModel', fs.readFileSync(recorded('formats/signatures/saved_model.pb')).subarray(0, 300), /truncated/],
  ['a truncated .meta', fs.readFileSync(recorded('formats/repartitioned/model.meta')).subarray(0, 300), /truncated/],
  ['a truncated gzip', zlib.gzipSync(graph).subarray(0, 100), /truncated/],
  ['zeros', Buffer.alloc(4096), /zero bytes/],
  ['a web page', '\n <!DOCTYPE html><title>Sign in</title>', /HTML/],
  ['a Git LFS pointer', LFS_POINTER, /Git LFS pointer[^]*git lfs pull/],
  ['the start of an ONNX model', bytes('\x08\x07\x12\x07pytorch\x3a\x08\x0a\x06\x22\x04Relu'), /ONNX file is truncated/],
  ['the start of a TFLite model', bytes('\x1c\0\0\0TFL3\x14\0'), /TFLite file is truncated/],
  ["ONNX Runtime's own format", bytes('\x14\0\0\0ORTM\x14\0'), /\.ort file[^]*\.onnx/],
  ['an old PyTorch file', bytes('\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20'), /PyTorch/],
  ['a PyTorch file', zipOf('archive/data.pkl'), /PyTorch|libzip/],
  ['a zipped SavedModel', zipOf('model/saved_model.pb'), /zip archive[^]*Unpack|libzip/],
  ['a tar', tar, /tar archive[^]*Unpack/],
  ['a gzipped tar', zlib.gzipSync(tar), /tar archive/],
  ['a gzipped model.json', zlib.gzipSync('{"modelTopology":{}}'), /gzipped/],
  ['a renamed index', fs.readFileSync(recorded('formats/repartitioned/model.index')), /weights without a model/],
  ['a label map', 'item { id: 1 }', /label map/],
  ['prose', 'Not Found', /text, but no model/],
  ['noise', bytes('\x07\x01\xfe\x99'), /not a model in any format/],
];

for (const [name, content, cause] of wrongFiles) {
  test(name, t => expectRefusal(t, fileWith(t, content), cause));
}

test('no file, an address, or a folder with no clear model', t => {
  expectRefusal(t, path.join(scratch(t), 'absent.pb'), /No such file/);
  expectRefusal(t, 'https://example.invalid/model', /does not download/);
  expectRefusal(t, path.dirname(fileWith(t, graph, 'frozen.pb')), /Name the model itself: .*frozen.pb/);
});

test('a graph that is not frozen', t => {
  expectRefusal(t, recorded('formats/checkpoint/graph.pbtxt'), /not frozen/, '--outputs=y');
});

const DATA = 'variables/variables.data-00000-of-00001';
const flipFirstBit = file => fs.writeFileSync(file, fs.readFileSync(file).map((byte, i) => (i === 0 ? byte ^ 1 : byte)));
const remove = file => fs.rmSync(file, { recursive: true });
const damages = [
  ['no variables', 'variables', remove, /SavedModel without its variables/],
  ['no graph', 'saved_model.pb', remove, /weights without a model/],
  ['no data file', DATA, remove, /data-00000-of-00001: No such file/],
  ['a short data file', DATA, file => fs.truncateSync(file, 10), /data-00000-of-00001: .*truncated/],
  ['a changed weight', DATA, flipFirstBit, /data-00000-of-00001: .*CRC/],
  ['a Git LFS pointer for its data', DATA, file => fs.writeFileSync(file, LFS_POINTER), /Git LFS/],
  ['a changed index', 'variables/variables.index', flipFirstBit, /variables.index: .*damaged/],
  ["another model's variables", 'variables', file => {
    remove(file);
    fs.cpSync(recorded('formats/sliced_shards/variables'), file, { recursive: true });
  }, /\[3,2\], but its saved value is float32\[3,70\]/],
];

for (const [name, part, damage, cause] of damages) {
  test(`a SavedModel with ${name}`, t => {
    const folder = copyOf(t, 'formats/signatures');
    damage(path.join(folder, part));
    expectRefusal(t, folder, cause);
  });
}

test('a checkpoint with a changed byte in a large tensor', t => {
  const file = path.join(copyOf(t, 'formats/checkpoint'), 'model.ckpt-1.data-00000-of-00001');
  fs.writeFileSync(file, fs.readFileSync(file).fill(1, 30_000, 30_001));
  expectRefusal(t, file, /table: .*CRC/, '--outputs=y', '--no-verify');
});

test('a checkpoint without its index, or in the oldest format', t => {
  const prefix = path.join(copyOf(t, 'formats/repartitioned'), 'model');
  fs.renameSync(`${prefix}.index`, prefix);
  expectRefusal(t, `${prefix}.meta`, /single-file format/);
  fs.rmSync(prefix);
  expectRefusal(t, `${prefix}.meta`, /model.index: .*without its variables/);
});

test('an asset outside the folder', t => {
  const file = path.join(copyOf(t, 'formats/tf1_text'), 'saved_model.pbtxt');
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('filename: "words.txt"', 'filename: "../../words.txt"'));
  expectRefusal(t, file, /outside the model's folder/);
});

const FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }';
const X = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }';
const node = (name, op, inputs, rest = FLOAT) => `node { name: "${name}" op: "${op}" input: ${JSON.stringify(inputs)} ${rest} }`;
const constant = tensor => node('y', 'Const', [], `attr { key: "value" value { tensor { dtype: DT_FLOAT ${tensor} } } }`);
const call = (name, callee, input) => node(name, 'PartitionedCall', [input], `attr { key: "f" value { func { name: "${callee}" } } }`);

/** A function of one argument, whose nodes end with one named b. */
const functionOf = (name, ...nodes) => `function {
  signature { name: "${name}" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
  ${nodes.join(' ').replaceAll('node {', 'node_def {')} ret { key: "y" value: "b:output:0" } }`;

/** Each function calls the next `width` times. */
function nestedCalls(depth, width) {
  const level = k => functionOf(`f${k}`, ...(width > 1 ? [call('a', `f${k + 1}`, 'x'), call('b', `f${k + 1}`, 'a:output:0')] : [call('b', `f${k + 1}`, 'x')]));
  const functions = [...Array.from({ length: depth }, (_, k) => level(k)), functionOf(`f${depth}`, node('b', 'Identity', ['x']))];
  return `${X} ${call('y', 'f0', 'x')} library { ${functions.join(' ')} }`;
}

const malformed = [
  ['a cycle', X + node('a', 'AddV2', ['x', 'y']) + node('y', 'Relu', ['a']), /cycle/],
  ['a duplicate name', X + X + node('y', 'Relu', ['x']), /x: duplicate name/],
  ['a missing input', X + node('y', 'AddV2', ['x', 'gone']), /gone: .*missing from the graph/],
  ['a missing output', X + node('y', 'Relu', ['x:3']), /x:3: .*missing from the graph/],
  ['too many inputs', X + node('y', 'Relu', ['x', 'x']), /y: .*cannot take 2 inputs/],
  ['an attribute of the wrong type', X + node('y', 'LeakyRelu', ['x'], 'attr { key: "alpha" value { s: "big" } }'), /alpha holds string where float/],
  ['an unknown attribute', X + node('y', 'Relu', ['x'], 'attr { key: "cap" value { f: 6 } }'), /attribute cap/],
  ['too few bytes', constant('tensor_shape { dim { size: 2 } } tensor_content: "abcd"'), /needs 8 bytes, but the file has 4/],
  ['too many values', constant('tensor_shape { dim { size: 1 } } float_val: [1, 2]'), /needs 1 values/],
  ['a constant of 4 TiB', constant('tensor_shape { dim { size: 1099511627776 } } float_val: 1'), /exceed the limit[^]*--limit tensor-bytes/],
  ['millions of outputs', Array.from({ length: 99 }, (_, k) => node(`u${k}`, 'Custom', [`u${k + 1}:65535`])).join(''), /--limit nodes/],
  ['a missing function', X + call('y', 'f', 'x'), /no function named f/],
  ['a recursive function', `${X} ${call('y', 'f', 'x')} library { ${functionOf('f', call('b', 'f', 'x'))} }`, /calls itself/],
  ['functions nested too deeply', nestedCalls(200, 1), /nest more than/],
  ['functions that expand without end', nestedCalls(60, 2), /exceed the limit[^]*--limit nodes/],
];

for (const [name, text, cause] of malformed) {
  test(`a graph with ${name}`, t => expectRefusal(t, fileWith(t, text), cause, '--outputs=y'));
}

test('a graph past a lowered limit', t => {
  expectRefusal(t, recorded('formats/text_graph.pb'), /--limit nodes/, '--limit=nodes=5');
  expectRefusal(t, fileWith(t, zlib.gzipSync(graph)), /--limit decompressed-bytes/, '--limit=decompressed-bytes=100');
  expectRefusal(t, recorded('formats/checkpoint'), /--limit tensor-bytes/, '--limit=tensor-bytes=1000');
});

test('a small file that inflates to gigabytes', t => {
  const members = Array(512).fill(zlib.gzipSync(Buffer.alloc(8 << 20)));
  expectRefusal(t, fileWith(t, Buffer.concat([zlib.gzipSync(graph), ...members])), /decompressed data exceeds the limit/);
});

test('a graph cut anywhere is refused', t => {
  const file = fileWith(t, ''), out = scratch(t), end = graph.indexOf('LeakyRelu');
  for (let size = 0; size < end; size += 7) {
    fs.writeFileSync(file, graph.subarray(0, size));
    // Cut between two nodes, it is a whole graph that lacks the output.
    assert.ok([2, 3].includes(attempt(['convert', file, out, '--outputs=y']).status), `${size} bytes`);
  }
});
