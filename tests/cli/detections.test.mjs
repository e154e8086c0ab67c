// Outputs that the loader reads as boxes or as a mask. Each model here returns what it is fed.
import assert from 'node:assert/strict';
import test from 'node:test';
import { writeGraph } from './graph_text.mjs';
import { open } from './loaded.mjs';
import { fileWith } from './recorded.mjs';
import { expectExit, scratch, tf2js } from './tool.mjs';

const picture = (width, height) => ({ width, height, data: new Uint8Array(4 * width * height).fill(255) });
const labelsOf = (t, text) => `--labels=${fileWith(t, text)}`;
const shapeOf = value => (Array.isArray(value) ? [value.length, ...shapeOf(value[0])] : []);

/** Gives the model and its --outputs. It takes a picture of 100 by 100, and `in0`, `in1` and so on. */
function echoing(t, outputs) {
  const source = writeGraph(scratch(t), g => {
    g.op('Neg', [g.input('image', [-1, 100, 100, 3])], { name: 'other' });
    Object.entries(outputs).forEach(([name, value], i) => g.op('Identity', [g.input(`in${i}`, shapeOf(value))], { name }));
  });
  return [source, `--outputs=${Object.keys(outputs)},other`];
}

async function predict(t, outputs, image, args, options) {
  const model = await open(t, ...echoing(t, outputs), ...args);
  return model.predict({ image, ...Object.fromEntries(Object.values(outputs).map((value, i) => [`in${i}`, value])) }, options);
}

const brief = detections => detections.map(({ label, box }) => `${label} ${Object.values(box).map(Math.round)}`);
const SSD = {
  detection_boxes: [[[0.25, 0, 0.5, 0.5], [0.3, 0.5, 0.9, 1], [0, 0, 1, 1], [0, 0, 1, 1]]],
  detection_scores: [[0.75, 0.875, 0.25, 1]],
  detection_classes: [[1, 3, 1, 1]],
  num_detections: [3],
};

for (const [fit, wanted] of [['stretch', ['bird 200,60,200,120', 'cat 0,50,200,50']],
  ['letterbox', ['bird 200,20,200,180', 'cat 0,0,200,100']], ['crop', ['bird 200,60,100,120', 'cat 100,50,100,50']]]) {
  test(`boxes come back through a ${fit}`, async t => {
    const { detection_boxes: { detections } } = await predict(t, SSD, picture(400, 200), [`--image-fit=${fit}`, labelsOf(t, 'cat\ndog\nbird')]);
    assert.deepEqual([brief(detections), detections[0].index, detections[0].score], [wanted, 2, 0.875]);
  });
}

test('class numbers follow the labels file, or --first-class', async t => {
  for (const [text, args, wanted] of [['3 bird\n1 cat', [], 'bird,cat'], ['background\ncat\ndog\nbird', [], 'bird,cat'],
    ['a\nb\nc\nd', ['--first-class=0'], 'd,b'], ['cat', [], '2,cat']]) {
    const { detection_boxes: { detections } } = await predict(t, SSD, picture(8, 8), [labelsOf(t, text), ...args]);
    assert.equal(`${detections.map(({ label }) => label)}`, wanted);
  }
});

test('scores for each class are suppressed within a class, for each picture of a batch', async t => {
  const boxes = [[10, 10, 40, 40], [12, 10, 40, 40], [12, 10, 40, 40]];
  const outputs = { a: [boxes, boxes], b: [[[1, 0.7, 0], [0, 0.8, 0], [0, 0, 0.6]], [[1, 0, 0], [1, 0, 0], [0, 0.3, 0]]] };
  const args = ['--output-role=a=boxes', '--output-role=b=scores', '--box-order=xywh', labelsOf(t, '__background__\ncat\ndog')];
  const found = async options => (await predict(t, outputs, [picture(200, 100), picture(50, 50)], args, options)).a.detectionsBySample.map(brief);
  assert.deepEqual(await found(), [['cat 24,10,80,40', 'dog 24,10,80,40'], []]);
  assert.deepEqual(await found({ minScore: 0.2, maxOverlap: 1, maxDetections: 2 }), [['cat 24,10,80,40', 'cat 20,10,80,40'], ['cat 6,5,20,20']]);
});

test("both of YOLO's layouts are recognized by the number of labels", async t => {
  const empty = length => Array(8).fill(Array(length).fill(0)), labels = labelsOf(t, 'cat\ndog');
  const withObjectness = [[0.5, 0.5, 0.2, 0.4, 0.9, 0.1, 0.9], [0.1, 0.1, 0.1, 0.1, 0.3, 1, 0], ...empty(7)];
  const rows = [[50, 50, 20, 40, 0.1, 0.9], ...empty(6)], byField = rows[0].map((_, field) => rows.map(row => row[field]));
  for (const y of [withObjectness, byField]) {
    assert.deepEqual(brief((await predict(t, { y: [y] }, picture(200, 100), [labels])).y.detections), ['dog 80,30,40,40']);
  }
});

const grid = cell => [Array.from({ length: 10 }, (_, y) => Array.from({ length: 10 }, (_, x) => cell(x, y)))];
const rowsOf = ({ width, height, data }) => Array.from({ length: height }, (_, y) => data.slice(y * width, (y + 1) * width).join(' '));

test('a mask becomes the class of each pixel, and its rows are ranked only on request', async t => {
  const scores = grid((x, y) => [0.5, Number(x >= 5), 2 * Number(y < 5 && x >= 8)]), labels = labelsOf(t, 'ground\ncat\ndog');
  const { y } = await predict(t, { y: scores }, picture(4, 2), ['--image-fit=letterbox', labels]);
  assert.deepEqual(rowsOf(y.classMap), ['0 0 1 2', '0 0 1 1']);
  assert.deepEqual(y.classMap.classes.map(({ label, share }) => [label, share]), [['ground', 0.5], ['cat', 0.375], ['dog', 0.125]]);
  assert.deepEqual([Object.keys(y).includes('tops'), y.tops.length, y.tops[9][0].label], [false, 100, 'dog']);
  assert.deepEqual(rowsOf((await predict(t, { y: scores }, picture(4, 2), ['--image-fit=crop', labels])).y.classMap), ['-1 0 1 -1', '-1 0 1 -1']);
});

test('a mask of one channel holds probabilities, logits or class numbers', async t => {
  for (const [left, right, wanted] of [[0.3, 0.7, '0 1'], [-2.5, 0.25, '0 1'], [4, 2, '4 2']]) {
    const { mask } = await predict(t, { mask: grid(x => [x < 5 ? left : right]) }, picture(2, 1), [labelsOf(t, 'person')]);
    assert.deepEqual([rowsOf(mask.classMap), mask.classMap.classes[1].label], [[wanted], wanted === '0 1' ? 'person' : '4']);
  }
});

test('the summary gives the roles, and one that cannot be right is refused', t => {
  const model = echoing(t, SSD), convert = (...args) => ['convert', model[0], scratch(t), model[1], '--loader', ...args];
  assert.match(tf2js(...convert()).stdout, /Roles +detection_boxes +boxes, as yxyx\n +detection_scores +scores\n/);
  assert.doesNotMatch(tf2js(...convert('--output-role=detection_boxes=none')).stdout, /Roles/);
  expectExit(2, convert('--output-role=nothing=boxes'), /no output nothing[^]*detection_boxes, /);
  expectExit(2, convert('--output-role=other=lines'), /boxes, scores, classes/);
  expectExit(2, convert('--output-role=num_detections=boxes'), /is float32\[1\], but boxes means/);
  expectExit(2, convert('--output-role=detection_boxes=none', '--box-order=xyxy'), /--box-order needs an output with boxes/);
});
