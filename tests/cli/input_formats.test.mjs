// The ways in which a TensorFlow model may be given.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import zlib from 'node:zlib';
import { writeGraph } from './graph_text.mjs';
import { convertedText, copyOf, fileWith, recorded } from './recorded.mjs';
import { expectExit, readJson, scratch, tf2js } from './tool.mjs';

const signatureOf = text => JSON.parse(text).signature;

test('a SavedModel is found from its folder, its files, or a parent', t => {
  const folder = recorded('formats/signatures');
  const wanted = convertedText(t, folder);
  for (const part of ['/', '/saved_model.pb', '/fingerprint.pb', '/variables', '/variables/variables.index']) {
    assert.equal(convertedText(t, folder + part), wanted, part);
  }
  assert.equal(convertedText(t, path.dirname(copyOf(t, 'formats/signatures', 'saved_model'))), wanted);
  assert.equal(convertedText(t, copyOf(t, 'formats/signatures', 'modèle à 猫')), wanted);
});

test('of numbered versions, the highest is read', t => {
  const parent = path.dirname(copyOf(t, 'formats/signatures', '10'));
  fs.cpSync(recorded('formats/tf1_tags'), path.join(parent, '9'), { recursive: true });
  fs.mkdirSync(path.join(parent, '11'));
  assert.match(tf2js('convert', parent, scratch(t)).stderr, /latest version.*10\/saved_model.pb/);
});

test('signature keys name the inputs and outputs, used or not', t => {
  const { inputs, outputs } = signatureOf(convertedText(t, recorded('formats/signatures')));
  assert.deepEqual([Object.keys(inputs), Object.keys(outputs)], [['unused', 'x'], ['echo', 'scores']]);
});

test('a signature or tags that the model lacks get the ones it has', t => {
  const convert = (name, ...args) => ['convert', recorded(name), scratch(t), ...args];
  expectExit(2, convert('formats/signatures', '--signature=serve'), /multiples, serving_default/);
  expectExit(2, convert('graph/trains'), /--signature: predict, train/);
  expectExit(2, convert('formats/tf1_tags', '--tags=train'), /"gpu,serve", "serve"/);
  expectExit(2, convert('formats/text_graph.pb', '--tags=serve'), /only a SavedModel has/);
});

test('a checkpoint is found from its folder, its prefix, or any of its files', t => {
  const folder = recorded('formats/checkpoint');
  const wanted = convertedText(t, `${folder}/model.ckpt-1.meta`, '--outputs=y');
  for (const part of ['', '/checkpoint', '/model.ckpt-1', '/model.ckpt-1.index', '/model.ckpt-1.data-00000-of-00001']) {
    assert.equal(convertedText(t, folder + part, '--outputs=y'), wanted, part);
  }
});

test('the latest checkpoint takes the graph that its folder has', t => {
  const folder = copyOf(t, 'formats/checkpoint');
  const weights = model => JSON.parse(convertedText(t, model, '--outputs=y')).weightsManifest;
  const wanted = weights(folder);
  for (const suffix of ['.index', '.data-00000-of-00001']) {
    fs.renameSync(`${folder}/model.ckpt-1${suffix}`, `${folder}/model.ckpt-2${suffix}`);
    fs.writeFileSync(`${folder}/model.ckpt-3${suffix}`, '');
  }
  fs.writeFileSync(`${folder}/checkpoint`, 'model_checkpoint_path: "C:\\\\runs\\\\model.ckpt-2"\r\n');
  assert.deepEqual(weights(folder), wanted);
  fs.rmSync(`${folder}/model.ckpt-1.meta`);
  assert.deepEqual(weights(folder), wanted);
  fs.rmSync(`${folder}/graph.pbtxt`);
  expectExit(3, ['inspect', folder], /weights without a model/);
});

const text = fs.readFileSync(recorded('formats/text_graph.pbtxt'), 'utf8');
const forms = {
  'text': text,
  'text with a BOM and CRLF': `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'text with comments and blank lines': `\n\n# café "{\n${text.replaceAll('{\n', '{ # }\n\n\t')}`,
  'text on one line': text.replaceAll('\n', ' '),
  'text in UTF-16': Buffer.from(`\ufeff${text}`, 'utf16le'),
  'gzipped text': zlib.gzipSync(text),
  'gzipped binary': zlib.gzipSync(fs.readFileSync(recorded('formats/text_graph.pb'))),
};

for (const [name, content] of Object.entries(forms)) {
  test(`${name} gives the same bytes as the binary graph, whatever it is called`, t => {
    assert.equal(convertedText(t, fileWith(t, content, 'model.h5')), convertedText(t, recorded('formats/text_graph.pb')));
  });
}

test('a mistake in a text graph has its file, line and column', t => {
  const file = fileWith(t, 'node {\n  name: "x"\n  opp: "Placeholder"\n}\n');
  expectExit(3, ['inspect', file], /model.pb: line 3, column 3: .* opp\n.*Did you mean op\b/);
});

test('an iterator or a queue becomes inputs with their dtypes and shapes', t => {
  const inputsOf = name => Object.entries(signatureOf(convertedText(t, recorded(name), '--outputs=y')).inputs)
    .map(([key, { dtype, tensorShape }]) => `${key} ${dtype} [${(tensorShape.dim ?? []).map(dim => dim.size)}]`);
  assert.deepEqual(inputsOf('graph/iterator.pb'), ['IteratorGetNext:1 DT_FLOAT [-1,3]']);
  assert.deepEqual(inputsOf('graph/queue.pb').sort(), ['fifo_queue_Dequeue:1 DT_INT32 []', 'fifo_queue_DequeueMany DT_FLOAT [2,3]']);
});

test('a parser becomes one input for each feature that is used', t => {
  const { inputs } = signatureOf(convertedText(t, recorded('graph/parse_example')));
  assert.deepEqual(Object.keys(inputs), ['ids', 'size', 'ragged']);
});

for (const [name, op] of [['decode_jpeg', 'DecodeJpeg'], ['decode_in_loop', 'DecodePng'], ['decode_wav', 'DecodeWav']]) {
  test(`${name}: the refusal gives a command that works`, t => {
    const { stderr } = expectExit(3, ['convert', recorded(`graph/${name}.pb`), scratch(t)], new RegExp(`${op} cannot run in a browser`));
    const words = stderr.match(/^ +tf2js (convert .*)$/m)[1].match(/'[^']*'|\S+/g).map(word => word.replaceAll("'", ''));
    assert.match(tf2js(...words).stdout, /Verified/);
  });
}

test('a frozen graph keeps an input that served only for its shape, in its place', t => {
  const out = scratch(t);
  tf2js('convert', recorded('formats/shape_input.pb'), out);
  assert.deepEqual(Object.keys(readJson(out, 'model.json').signature.inputs), ['x', 'like']);
  tf2js('convert', recorded('formats/shape_input.pb'), out, '--inputs=x');
  assert.deepEqual(Object.keys(readJson(out, 'model.json').signature.inputs), ['x']);
});

test('the placeholders that freezing a loop leaves behind are no inputs', t => {
  const model = writeGraph(scratch(t), g => {
    g.input('unused_control_flow_input_1', [16]);
    g.op('Relu', [g.input('x', [2])], { name: 'y' });
  });
  assert.deepEqual(Object.keys(signatureOf(convertedText(t, model, '--outputs=y')).inputs), ['x']);
});
