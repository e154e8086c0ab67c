// Trained models on a picture in an <img>, against Python's numbers, and the choice of back end.
import assert from 'node:assert/strict';
import test from 'node:test';
import { fromCase, mismatch } from '../tfjs/tensors.mjs';
import { DETECTOR, EXPECTED, MEAN_AND_STD, SEGMENTER, assertOnShapes } from './scene.mjs';
import { openSite, packageFile } from './site.mjs';

/** Gives the results for the scene, with their typed arrays as plain ones. */
async function predictScene(t, source, ...args) {
  const site = await openSite(t);
  site.convert(source, 'model', ...args);
  await site.visit();
  return JSON.parse(await site.page.evaluate(async () => {
    const model = await (await import('/model/model.mjs')).load();
    const results = await model.predict({ image: Object.assign(new Image(), { src: '/scene.png' }) });
    return JSON.stringify(results, (_, value) => (ArrayBuffer.isView(value) ? [...value] : value));
  }));
}

const assertSame = (got, wanted) => assert.equal(mismatch({ ...got, values: got.data }, fromCase(wanted), 1e-3), null);

for (const [name, ...args] of [['scaled'], ['scaled', '--to=layers'], ['standardized', ...MEAN_AND_STD, '--image-fit=crop']]) {
  test(`the ${name} model gives Python's numbers ${args.join(' ')}`, async t => {
    assertSame((await predictScene(t, `testdata/pictures/${name}.keras`, ...args)).probabilities, EXPECTED[name]);
  });
}

test("a letterboxed detector's boxes land on the shapes", async t => {
  const results = await predictScene(t, ...DETECTOR);
  assertSame(results.detection_scores, EXPECTED.detection_scores);
  assertOnShapes(results.detection_boxes.detections);
});

test("a letterboxed segmenter's mask covers the shapes", async t => {
  const { classes: { shape, data, classMap } } = await predictScene(t, ...SEGMENTER), row = shape[2] * shape[3];
  assertSame({ dtype: 'float32', shape: shape.slice(2), data: data.slice(48 * row, 49 * row) }, EXPECTED.segmenter_middle_row);
  const truth = EXPECTED.mask_every_10.flatMap((line, y) => [...line].map((digit, x) => [Number(digit), classMap.data[(10 * y + 5) * classMap.width + 10 * x + 5]]));
  for (const index of [0, 1, 2, 3]) {
    const [both, either] = ['every', 'some'].map(how => truth.filter(pair => pair[how](found => found === index)).length);
    assert.ok(both / either > 0.8, `class ${index}: ${both} of ${either}`);
  }
});

test('a transparent picture lies on white', async t => {
  const site = await openSite(t);
  site.convert('testdata/pictures/scaled.keras', 'model');
  await site.visit();
  const [clear, white, black] = await site.page.evaluate(async () => {
    const model = await (await import('/model/model.mjs')).load();
    return Promise.all(['transparent', 'white', 'black'].map(async ground => {
      const context = new OffscreenCanvas(40, 40).getContext('2d');
      for (const [fillStyle, ...place] of [[ground, 0, 0, 40, 40], ['red', 5, 5, 10, 20]]) Object.assign(context, { fillStyle }).fillRect(...place);
      return [...(await model.predict({ image: await context.canvas.convertToBlob() })).probabilities.data];
    }));
  });
  assert.deepEqual(clear, white);
  assert.notDeepEqual(clear, black);
});

test('auto passes over a back end that is fast and wrong, and a video frame stays on the GPU', async t => {
  const site = await openSite(t);
  site.convert('testdata/demo/shapes.pb', 'model', '--labels=testdata/demo/labels.txt');
  await site.visit();
  await site.page.addScriptTag({ path: packageFile('@tensorflow/tfjs-backend-wasm/dist/tf-backend-wasm.min.js') });
  const seen = await site.page.evaluate(async () => {
    const { tf } = window, { load } = await import('/model/model.mjs'), image = Object.assign(new Image(), { src: '/images/cross/00.png' });
    tf.wasm.setWasmPaths('https://cdn.invalid/@tensorflow/tfjs-backend-wasm@4.22.0/dist/');
    const sound = await load(undefined, { backend: 'auto' });
    await sound.dispose();

    tf.registerKernel({ ...tf.getKernel('MaxPool', 'wasm'), kernelFunc: tf.getKernel('AvgPool', 'wasm').kernelFunc });
    tf.getKernel('AvgPool', 'wasm').setupFunc(tf.findBackend('wasm'));
    tf.removeBackend('cpu');
    const model = await load(undefined, { backend: 'auto' }), { top } = (await model.predict({ image })).probabilities;

    const pixels = tf.browser.fromPixels(image), reads = [];
    for (const name of ['read', 'readSync']) {
      const read = tf.backend()[name].bind(tf.backend());
      tf.backend()[name] = id => reads.push(tf.util.sizeFromShape(tf.backend().texData.get(id).shape)) && read(id);
    }
    tf.env().set('WEBGL_CPU_FORWARD', false);
    const { probabilities } = await model.predict({ image: { pixels } }, { tensors: true });
    const readCount = reads.filter(size => size > 2).length; // Reshape reads its two sizes.
    const best = (await probabilities.argMax(1).data())[0];

    await tf.setBackend('wasm');
    return { sound: sound.trials, trials: model.trials, backend: model.backend, label: top[0].label, best, readCount, later: await model.predict({ image }).catch(String) };
  });
  assert.deepEqual(seen.sound.filter(trial => trial.problem), []);
  assert.match(seen.trials.find(trial => trial.backend === 'wasm').problem, /probabilities has .* in place of/);
  assert.deepEqual([seen.backend, seen.label, seen.best, seen.readCount], ['webgl', 'cross', 1, 0]);
  assert.match(seen.later, /now uses wasm, which failed/);
});
