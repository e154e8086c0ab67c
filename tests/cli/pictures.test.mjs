// How pictures are fitted and scaled, by --data and by the loader.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { fromCase, mismatch, readTensor } from '../tfjs/tensors.mjs';
import { writeGraph } from './graph_text.mjs';
import { convert, negation, open, tf } from './loaded.mjs';
import { editModel, seeded } from './models.mjs';
import { fileWith } from './recorded.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const FOLDER = 'testdata/pictures', SCENE = `${FOLDER}/scene.png`, EXPECTED = readJson(FOLDER, 'expected.json');
const STANDARDIZING = ['--image-mean=0.485,0.456,0.406', '--image-std=[0.229, 0.224, 0.225]', '--image-fit=crop'];

function runOnScene(t, model, output, ...args) {
  const file = path.join(scratch(t), 'y.npy');
  tf2js('run', model, `--data=${SCENE}`, `--fetch=${output}=${file}`, ...args);
  return readTensor(file);
}

test('a crop and a letterbox are those of Keras and TensorFlow', t => {
  for (const { fit, ...wanted } of EXPECTED.fits) {
    const got = runOnScene(t, negation(t, wanted.shape), 'y', '--image-range=0,-255', `--image-fit=${fit}`);
    assert.equal(mismatch(got, fromCase(wanted), 1e-5), null, `${fit} to [${wanted.shape}]`);
  }
});

for (const [name, ...args] of [['scaled'], ['standardized', ...STANDARDIZING]]) {
  test(`the ${name} model gives Python's numbers, and its conversion remembers how`, t => {
    const source = `${FOLDER}/${name}.keras`, out = scratch(t);
    tf2js('convert', source, out, ...args);
    for (const got of [runOnScene(t, source, 'probabilities', ...args), runOnScene(t, out, 'probabilities')]) {
      assert.equal(mismatch(got, fromCase(EXPECTED[name]), 1e-4), null);
    }
  });
}

const step = (op, ...values) => (g, x) => g.op(op, [x, values.length > 1 ? g.constant(values) : g.scalar(values[0])]);

for (const [name, steps, range, origin] of [
  ['nothing', [], '0,1', 'guessed'],
  ['a doubling', [step('Mul', 2)], '0,1', 'guessed'],
  ['a scale for 16 bits', [step('RealDiv', 65535)], '0,1', 'guessed'],
  ['Rescaling', [step('Mul', 1 / 255)], '0,255', 'inferred'],
  ["MobileNet's preprocess_input", [step('RealDiv', 127.5), step('Sub', 1)], '0,255', 'inferred'],
  ["ResNet's preprocess_input", [(g, x) => g.op('ReverseV2', [x, g.ints([3])]), step('BiasAdd', -103.9, -116.8, -123.7)], '0,255', 'inferred'],
  ['a resize, then a scale', [(g, x) => g.op('ResizeBilinear', [x, g.ints([8, 8])]), step('RealDiv', 255)], '0,255', 'inferred'],
  ["ImageNet's mean", [step('Sub', 0.485, 0.456, 0.406), step('RealDiv', 0.229, 0.224, 0.225)], '0,1', 'inferred'],
  ['a scale up', [step('Mul', 255), step('Sub', 120)], '0,1', 'inferred'],
  ['undoing tanh', [step('AddV2', 1), step('Mul', 127.5)], '-1,1', 'inferred'],
]) {
  test(`the range of a model that begins with ${name} is ${origin} to be ${range}`, t => {
    const source = writeGraph(scratch(t), g => g.op('Sin', [steps.reduce((x, add) => add(g, x), g.input('x', [-1, 16, 16, 3]))]));
    const { stdout, stderr } = tf2js('convert', source, scratch(t), '--loader');
    assert.match(stdout, new RegExp(`Pictures  x  stretch, pixels ${range.replace(',', '..')} \\(${origin === 'guessed' ? 'a guess' : origin}\\)`));
    assert.equal(/which is a guess/.test(stderr), origin === 'guessed');
    assert.equal(`${tf2jsJson('run', source, `--data=${SCENE}`, '--image-range=3,4').images[0].range}`, '3,4');
  });
}

test('an int8 input gets its own range', t => {
  assert.deepEqual(tf2jsJson('run', negation(t, [1, 16, 16, 3], 'DT_INT8'), `--data=${SCENE}`).images[0].range, [-128, 127]);
});

test('settings that cannot be right are refused', t => {
  const refuses = (source, option, message) => expectExit(2, ['convert', source, scratch(t), option], message);
  const colour = negation(t, [1, 16, 16, 3]);
  refuses(colour, '--image-std=1,0,1', /above 0/);
  refuses(colour, '--image-mean=0,485;0,456;0,406', /a number for each channel/);
  refuses(colour, '--image-mean=1,2', /has 2 numbers, but x has 3 channels/);
  refuses(colour, '--image-fit=pad', /stretch\|crop\|letterbox/);
  refuses(negation(t, [1, 16, 16, 3], 'DT_INT32'), '--image-mean=1', /needs a float input/);
  refuses(negation(t, [1, 5]), '--image-fit=crop', /needs an input that takes a picture/);

  const out = scratch(t);
  tf2js('convert', colour, out, '--image-fit=crop');
  editModel(out, json => (json.tf2jsInterface.inputs[0].image.fit = 'fold'));
  expectExit(3, ['run', out, `--data=${SCENE}`], /image settings in tf2jsInterface are damaged/);
});

test("Teachable Machine's labels bring advice on its pictures", t => {
  const labels = fileWith(t, '{"tmVersion":"2.4.7","labels":["a","b","c"],"imageSize":224}');
  assert.match(tf2js('convert', `${FOLDER}/standardized.keras`, scratch(t), '--loader', `--labels=${labels}`).stderr, /--image-range.*-1,1.* --image-fit.crop/);
});

test('the background shows through transparent pixels', async t => {
  const { load } = await convert(t, negation(t, [1, 1, 3, 3]), '--image-range=0,-255');
  const seen = async (alphas, image, ink = [0, 100, 200]) => {
    const data = Uint8Array.from(alphas.flatMap(alpha => [...ink, alpha]));
    return [...(await (await load(undefined, { tf, image })).predict({ x: { data, width: 3, height: 1 } })).y.data].map(Math.abs);
  };
  assert.deepEqual(await seen([255, 0, 51]), [0, 100, 200, 255, 255, 255, 204, 224, 244]);
  assert.deepEqual(await seen([255, 0, 51], { background: [0, 0, 0] }), [0, 100, 200, 0, 0, 0, 0, 20, 40]);
  assert.deepEqual(await seen([255, 0, 51], {}, [255, 255, 255]), [255, 255, 255, 0, 0, 0, 51, 51, 51]);
  assert.deepEqual(await seen([0, 0, 0]), [0, 100, 200, 0, 100, 200, 0, 100, 200]);
});

test('pixels in a tensor are fitted and scaled as a picture is', async t => {
  const random = seeded(1), [height, width] = [23, 40];
  const data = Uint8Array.from({ length: height * width * 4 }, (_, i) => (i % 4 === 3 ? 255 : 256 * random()));
  for (const [shape, fit] of [[[-1, 9, 11, 3], 'letterbox'], [[1, 3, 12, 7], 'crop'], [[-1, -1, -1, 3], 'stretch']]) {
    const model = await open(t, negation(t, shape), ...STANDARDIZING, `--image-fit=${fit}`);
    const pixels = tf.tensor(Int32Array.from(data), [height, width, 4]);
    const [got, wanted] = await Promise.all([{ pixels }, { data, width, height }].map(async x => (await model.predict({ x })).y));
    assert.equal(mismatch({ ...got, values: [...got.data] }, { ...wanted, values: [...wanted.data] }, 1e-4), null, fit);
  }
});

test('options that are not understood are refused', async t => {
  const { load } = await convert(t, negation(t, [1, 16, 16, 3])), model = await load(undefined, { tf }), x = model.exampleInputs();
  await assert.rejects(model.predict(x, { topK: 3 }), /predict has no option topK; it has top,/);
  await assert.rejects(model.predict(x, { mean: [1, 2, 3] }), /pass \{ image: \{ mean \} \} to load/);
  await assert.rejects(model.predict(x, { minScore: '0.5' }), /minScore must be a number/);
  await assert.rejects(load(undefined, { tf, image: { std: [1] } }), /image.std must be a number above 0 for each channel/);
  await assert.rejects(load(undefined, { tf, labels: ['a', 'b'] }), /2 labels, but no output/);
});
