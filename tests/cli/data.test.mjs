// The sample pipeline, seen through a model that returns its inputs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { mismatch, readTensor } from '../tfjs/tensors.mjs';
import { writeGraph } from './graph_text.mjs';
import { attempt, expectExit, scratch, tf2js, tf2jsJson } from './tool.mjs';

const sample = name => path.join('testdata/samples', name);
const DEMO = 'testdata/demo/shapes.pb';
const DEMO_IMAGES = '--data=testdata/demo/images';

/** `inputs` maps each name to [shape, dtype]. Its output is NAME_out. */
function echoModel(folder, inputs) {
  return writeGraph(folder, g => Object.entries(inputs).forEach(([name, type]) =>
    g.op('Identity', [g.input(name, ...type)], { name: `${name}_out` })));
}

function echo(t, inputs, ...args) {
  const folder = scratch(t);
  const files = Object.entries(inputs).map(([name, [, type]]) =>
    [name, path.join(folder, name + (type === 'DT_STRING' ? '.json' : '.npy'))]);
  tf2js('run', echoModel(folder, inputs), ...args, ...files.map(([name, file]) => `--fetch=${name}_out=${file}`));
  return Object.fromEntries(files.map(([name, file]) => [name, readTensor(file)]));
}

function assertRecorded(got, name, change = value => value) {
  const want = readTensor(sample(name));
  assert.equal(mismatch(got, { ...want, values: want.values.map(change) }, 1e-5), null);
}

const X = { x: [[-1, 2, 3]] };
const RGB = { image: [[-1, 6, 8, 3]] };

for (const name of ['x.npy', 'x-big-endian-double.npy', 'x-fortran.npy', 'named.npz', 'compressed.npz']) {
  test(`${name} gives NumPy's rows`, t => assertRecorded(echo(t, X, '--data', sample(name)).x, 'x.npy'));
}

test('arrays go to inputs by name, or as NAME=FILE', t => {
  const inputs = { ...X, ids: [[-1, 2], 'DT_INT32'] };
  assertRecorded(echo(t, inputs, '--data', sample('named.npz')).ids, 'ids.npy');
  assertRecorded(echo(t, inputs, `--data=x=${sample('x-fortran.npy')}`, '--data', sample('ids.npy')).x, 'x.npy');
});

test('a fixed batch keeps the last, partial one', t => {
  assertRecorded(echo(t, { x: [[2, 2, 3]] }, '--data', sample('x.npy')).x, 'x.npy');
});

test('an array of another layout is refused, not reshaped', t => {
  expectExit(3, ['run', echoModel(scratch(t), { x: [[-1, 3, 2]] }), '--data', sample('x.npy')], /x\.npy: row 0: .*\[2,3\]/);
});

test('images of every kind are decoded and resized as TensorFlow does', t => {
  assertRecorded(echo(t, RGB, '--data', sample('images'), '--image-range=0,255').image, 'images-rgb.npy');
  assertRecorded(echo(t, RGB, '--data', sample('images'), '--image-range=-1,1').image, 'images-rgb.npy', v => v / 127.5 - 1);
  assertRecorded(echo(t, { image: [[1, 6, 8, 1]] }, '--data', sample('images/dog')).image, 'dog-grey.npy', v => v / 255);
});

test('channels may come first', t => {
  const { image } = echo(t, { image: [[-1, 3, 6, 8]] }, '--data', sample('images'), '--image-range=0,255');
  const last = image.values.map((_, i) => image.values[i - i % 144 + i % 3 * 48 + Math.floor(i % 144 / 3)]);
  assertRecorded({ ...image, shape: [9, 6, 8, 3], values: last }, 'images-rgb.npy');
});

test('a lone image feature needs no option', t => {
  assertRecorded(echo(t, RGB, '--data', sample('images.tfrecord'), '--image-range=0,255').image, 'images-rgb.npy');
});

test('plain, gzip and zlib records feed inputs by name or by --feature', t => {
  const inputs = { ...X, bytes: X.x, ids: [[-1, 2], 'DT_INT32'], word: [[-1], 'DT_STRING'] };
  const got = echo(t, inputs, '--data', sample('numbers-*'), '--feature=ids=tokens', '--feature=bytes=raw');
  assertRecorded(got.x, 'x.npy');
  assertRecorded(got.bytes, 'x.npy');
  assertRecorded(got.ids, 'ids.npy');
  assert.deepEqual(got.word.values, ['w2', 'w0', 'w1', 'w5', 'w4']);
});

test('a feature that is not there gets the list of those that are', t => {
  expectExit(2, ['run', echoModel(scratch(t), { z: X.x }), '--data', sample('numbers-0.tfrecord')], /--feature z=KEY.*raw, tokens/);
});

function damaged(t, name, change) {
  const copy = path.join(scratch(t), path.basename(name));
  fs.writeFileSync(copy, change(fs.readFileSync(sample(name))));
  return copy;
}

test('a bad record or image is reported with its file and position', t => {
  const flipLast = bytes => bytes.map((byte, i) => (i === bytes.length - 9 ? byte ^ 1 : byte));
  const cut = bytes => bytes.subarray(0, Math.floor(bytes.length * 0.9));
  const [numbers, images] = [echoModel(scratch(t), X), echoModel(scratch(t), RGB)];
  for (const [model, name, change, pattern] of [
    [numbers, 'numbers-0.tfrecord', flipLast, /numbers-0\.tfrecord: record 2 at byte \d+: its CRC/],
    [numbers, 'numbers-0.tfrecord', cut, /record 2 at byte \d+: the file ends/],
    [numbers, 'numbers-1.tfrecord.gz', cut, /tfrecord\.gz: .*truncated/],
    [numbers, 'x.npy', cut, /x\.npy: it is cut short/],
    [numbers, 'x.npy', () => 'x,y\n1,2\n3,4\n5,6\n', /x\.npy: it is no kind of data/],
    [images, 'images/cat/UPPER.JPG', cut, /UPPER\.JPG: the JPEG image is damaged/],
    [images, 'images/dog/rgba.png', cut, /rgba\.png: the PNG image is damaged/],
  ]) expectExit(3, ['run', model, '--data', damaged(t, name, change)], pattern);
  expectExit(3, ['run', images, '--data', scratch(t)], /holds no samples/);
});

test('the order depends on the seed, and not on threads or batches', t => {
  const pick = (...args) => echo(t, RGB, DEMO_IMAGES, '--samples=21', ...args).image.values;
  assert.deepEqual(pick('--threads=1'), pick('--threads=5', '--batch=2'));
  assert.notDeepEqual(pick(), pick('--seed=1'));
});

test('--samples draws from every class of a sorted folder', t => {
  const alwaysLast = writeGraph(scratch(t), g => {
    const mean = g.op('Mean', [g.input('image', [-1, 4, 4, 4]), g.ints([1, 2])]);
    g.op('AddV2', [mean, g.constant([0, 0, 0, 9])]);
  });
  const { accuracy, samples } = tf2jsJson('run', alwaysLast, DEMO_IMAGES, '--samples=40');
  assert.equal(samples, 40);
  assert.ok(accuracy > 0.1 && accuracy < 0.4, `${accuracy} of the samples are of the last class`);
});

test("convert and verify report errors, agreement and both models' accuracy", t => {
  const out = path.join(scratch(t), 'out');
  for (const command of ['convert', 'verify']) {
    const report = tf2jsJson(command, DEMO, out, DEMO_IMAGES);
    // TensorFlow gets all 100 right; testdata/record/demo.py prints that.
    assert.deepEqual([report.verified, report.samples, report.source_accuracy, report.accuracy, report.top1_agreement], [true, 100, 1, 1, 1]);
    assert.ok(report.mean_error <= report.max_error && report.max_error < 1e-4);
    assert.match(report.bottleneck, /^(data|computing)$/);
  }
});

test('samples cached on disk give the same model as samples cached in memory', t => {
  const folder = scratch(t);
  const convert = (name, cache) => ['convert', DEMO, path.join(folder, name), DEMO_IMAGES, '--max-error=0.01', `--data-cache=${cache}`];
  tf2js(...convert('memory', '1G'));
  tf2js(...convert('disk', '20K'));
  assert.deepEqual(...['memory', 'disk'].map(name => fs.readFileSync(path.join(folder, name, 'model.json'))));
  const run = attempt(convert('nowhere', '20K'), { env: { ...process.env, TMPDIR: path.join(folder, 'missing') } });
  assert.equal(run.status, 4);
  assert.match(run.stderr, /TMPDIR/);
});
