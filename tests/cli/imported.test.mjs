// ONNX and TFLite models, as a user meets them. testdata/cases holds each op to its runtime's numbers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { convert, tf } from './loaded.mjs';
import { fileWith, recorded } from './recorded.mjs';
import { attempt, expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const bytesOf = name => fs.readFileSync(recorded(name));
const refuses = (t, file, message, ...args) => expectExit(3, ['convert', file, path.join(scratch(t), 'out'), ...args], message);

/** Replaces text by other text of the same length, which leaves every offset as it is. */
function edited(name, ...pairs) {
  return Buffer.from(pairs.reduce((text, [from, to]) => text.replaceAll(from, to), bytesOf(name).toString('latin1')), 'latin1');
}

for (const format of ['onnx', 'tflite']) {
  test(`every op of ${format}'s table has a recorded case`, () => {
    const rows = [...fs.readFileSync(`src/readers/${format}/ops.def`, 'utf8').matchAll(/^[A-Z_]+\((\w+),/gm)].map(([, name]) => name);
    const cases = fs.readdirSync(recorded(format)).filter(name => name.endsWith('.json')).map(name => readJson(recorded(format), name));
    const covered = new Set(cases.filter(one => !one.refused).flatMap(one => one.ops));
    assert.ok(rows.length > 100);
    assert.deepEqual(rows.filter(name => !covered.has(name)), []);
  });
}

for (const [name, format] of [['onnx/pool.onnx', 'ONNX model'], ['tflite/float16.tflite', 'TFLite model']]) {
  test(`${name} is known by its content, and is refused wherever it is cut short`, t => {
    const whole = bytesOf(name);
    assert.equal(tf2jsJson('inspect', fileWith(t, whole, 'download.bin')).source.format, format);
    for (let size = 9; size < whole.length - 40; size += Math.ceil(whole.length / 12)) refuses(t, fileWith(t, whole.subarray(0, size)), /truncated|damaged/);
    refuses(t, path.dirname(fileWith(t, whole, path.basename(name))), /Name the model itself/);
  });
}

test('unknown ops and attributes are refused by name, all at once, and can be cut away', t => {
  const file = fileWith(t, edited('onnx/pool.onnx', ['"\x06LpPool', '"\x06MyPool'], ['dilations', 'dilutions']));
  refuses(t, file, /\(MyPool\): tf2js has no such op; .*\(MaxPool\): its attribute dilutions is not understood; .*\(AveragePool\)/);
  tf2js('convert', file, scratch(t), '--outputs=MaxPool0_0', '--require-verify');
  refuses(t, fileWith(t, edited('tflite/mediapipe.tflite', ['MaxUnpooling2D', 'MaxUnpooling3D'])), /\(MaxUnpooling3D\): tf2js has no such op/);
  refuses(t, fileWith(t, edited('tflite/detection.tflite', ['use_regular_nms', 'use_strange_nms'])), /use_strange_nms is not understood/);
});

test('a TFLite model that keeps state between calls, or lacks the value of a variable, is refused', t => {
  refuses(t, recorded('tflite/variables.tflite'), /ASSIGN_VARIABLE: it keeps state between calls/, '--signature=train');
  let count = 0;
  const unmatched = edited('tflite/variables.tflite', ['Variable_1', () => `Variable${10 + count++}`]);
  refuses(t, fileWith(t, unmatched), /does not hold the contents of variable "Variable\d\d"/);
});

test("the offsets of TFLite's strings are checked", t => {
  const none = offsets => `${Buffer.from(Int32Array.of(...offsets).buffer).toString('latin1')}none`;
  for (const offsets of [[2, 12, 16], [1, -1, 16], [1, 13, 12], [1, 12, 17]]) {
    refuses(t, fileWith(t, edited('tflite/tables.tflite', [none([1, 12, 16]), none(offsets)])), /damaged/);
  }
});

test("a refusal's example of --inputs fits the input", t => {
  const file = fileWith(t, edited('onnx/recurrent.onnx', ['"\x03GRU', '"\x03GRV']));
  const [, example] = /as in --inputs '(in0\[\d+,\d+,3\])'/.exec(attempt(['convert', file, scratch(t)]).stderr);
  tf2js('inspect', recorded('onnx/recurrent.onnx'), '--inputs', example);
});

test('an opset that is too new is refused', t => {
  refuses(t, fileWith(t, edited('onnx/pool.onnx', ['B\x04\n\0\x10\x17', 'B\x04\n\0\x10\x63'])), /opset 99, and tf2js reads opsets 6 to/);
});

test("external data must be whole, and inside the model's folder", t => {
  const model = fileWith(t, bytesOf('onnx/conv.onnx'), 'conv.onnx'), data = `${model}.data`;
  refuses(t, model, /conv.onnx.data[^]*Put it beside the model/);
  fs.writeFileSync(data, bytesOf('onnx/conv.onnx.data').subarray(0, 500));
  refuses(t, model, /conv.onnx.data is truncated/);
  fs.rmSync(data);
  fs.symlinkSync(fileWith(t, bytesOf('onnx/conv.onnx.data')), data);
  refuses(t, model, /outside the model's folder/);
  refuses(t, fileWith(t, edited('onnx/conv.onnx', ['conv.onnx.data', '../v.onnx.data'])), /outside the model's folder/);
});

test('--inputs fixes an open size before the ops are read', t => {
  const { inputs, outputs } = tf2jsJson('convert', recorded('onnx/recurrent.onnx'), scratch(t), '--inputs=in0[5,2,3]');
  assert.deepEqual([inputs[0].shape, outputs[0].shape], [[5, 2, 3], [5, 2, 2, 2]]);
});

test('synthetic inputs suit a picture with its channels first, and a long signal', t => {
  assert.match(attempt(['run', recorded('onnx/open-picture.onnx')]).stderr, /shape \[1,3,32,32\]/);
  tf2js('convert', recorded('onnx/long-signal.onnx'), scratch(t), '--require-verify');
});

test('a signature is chosen as in a SavedModel', t => {
  const model = recorded('tflite/float16.tflite');
  assert.deepEqual(tf2jsJson('convert', model, scratch(t), '--signature=other').outputs[0].shape, [-1, 6, 6, 3]);
  expectExit(2, ['convert', model, scratch(t), '--signature=none'], /no signature none[^]*other, serving_default/);
});

for (const [name, bytesEach, note] of [['float16', 2, false], ['dynamic-range', 1, true], ['integer', 1, true]]) {
  test(`a ${name} model keeps its precision in the download`, t => {
    const size = (...args) => tf2jsJson('convert', recorded(`tflite/${name}.tflite`), scratch(t), '--require-verify', ...args).written.weight_bytes;
    assert.ok(size() < size('--quantize=float32') * (bytesEach / 4 + 0.15));
    assert.equal(/computed in float/.test(attempt(['inspect', recorded(`tflite/${name}.tflite`)]).stderr), note);
  });
}

test('the loader gives a picture to a model that has its channels first', async t => {
  const { inputs, load } = await convert(t, recorded('onnx/channels-last-within.onnx'));
  const results = await (await load(undefined, { tf })).predict({ in0: { width: 2, height: 1, data: new Uint8Array(8).fill(255) } });
  assert.deepEqual([inputs[0].image.channelsFirst, Object.values(results)[0].shape], [true, [1, 3, 1, 1]]);
});
