// model.mjs in headless Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { writeGraph } from '../cli/graph_text.mjs';
import { randomWeights, shardsOf, writeFrozenGraph } from '../cli/models.mjs';
import { tf2js } from '../cli/tool.mjs';
import { mismatch, readTensor } from '../tfjs/tensors.mjs';
import { openSite } from './site.mjs';

const DEMO = 'testdata/demo/shapes.pb', NAMES = ['circle', 'cross', 'square', 'triangle'];

test('the right class from an <img> and every other kind of image, with no tensor left behind', async t => {
  const site = await openSite(t);
  site.convert(DEMO, 'model', '--labels=testdata/demo/labels.txt');
  await site.visit();
  const seen = await site.page.evaluate(async names => {
    const model = await (await import('/model/model.mjs')).load('./model/'), { tf } = window;
    const classOf = async image => (await model.predict({ image })).probabilities.tops.map(top => top[0].label).join();
    // Not loaded yet, and shown at another size.
    const images = names.map(name => Object.assign(new Image(5, 90), { src: `/images/${name}/00.png` }));
    const single = await Promise.all(images.map(classOf)), loaded = tf.memory().numTensors;

    const canvas = Object.assign(document.createElement('canvas'), { width: 160, height: 160 }), context = canvas.getContext('2d');
    const video = Object.assign(document.createElement('video'), { muted: true, srcObject: canvas.captureStream() });
    const drawing = setInterval(() => context.drawImage(images[3], 0, 0, 160, 160), 20);
    await video.play();
    await new Promise(resolve => video.requestVideoFrameCallback(() => video.requestVideoFrameCallback(resolve)));
    const kinds = await Promise.all([canvas, video, context.getImageData(0, 0, 160, 160), await createImageBitmap(canvas),
      await (await fetch(images[3].src)).blob()].map(classOf));
    clearInterval(drawing);

    const batch = await classOf(images), broken = await classOf(Object.assign(new Image(), { src: '/none.png' })).catch(String);
    const leaked = tf.memory().numTensors - loaded;
    await model.dispose();
    return { backend: tf.getBackend(), single, kinds, batch, broken, leaked, left: tf.memory().numTensors };
  }, NAMES);
  assert.match(seen.broken, /input image: /);
  assert.deepEqual(seen, { backend: 'webgl', single: NAMES, kinds: Array(5).fill('triangle'), batch: NAMES.join(),
    broken: seen.broken, leaked: 0, left: 0 });
});

test('an image becomes exactly what --data makes of it', async t => {
  const site = await openSite(t), image = 'testdata/demo/images/cross/01.png', wanted = path.join(site.root, 'y.npy');
  await site.visit();
  const standardized = ['--image-mean=0.3,-0.2,0.7', '--image-std=0.21,1.7,0.9'], float = 'DT_FLOAT';
  for (const [i, [shape, type, ...args]] of [[[-1, 13, 50, 3]], [[1, 3, 45, 7]], [[9, 9, 4]], [[-1, 21, 21, 1]], [[-1, 10, 12]], [[-1, 49]],
    [[-1, -1, -1, 3]], [[1, 11, 40, 3], 'DT_UINT8'], [[-1, 13, 50, 3], float, '--image-fit=crop', ...standardized],
    [[1, 3, 45, 7], float, '--image-fit=letterbox', ...standardized], [[-1, 9, 20, 1], float, '--image-fit=letterbox']].entries()) {
    const source = writeGraph(site.root, g => g.op('Cast', [g.input('x', shape, type)], { name: 'y', DstT: { text: 'type: DT_FLOAT' } }));
    site.convert(source, `model${i}`, '--image-range=-1.3,2.1', '--outputs=y', ...args);
    tf2js('run', source, `--data=${image}`, '--image-range=-1.3,2.1', `--fetch=y=${wanted}`, ...args);
    const got = await site.page.evaluate(async folder => {
      const model = await (await import(`/${folder}/model.mjs`)).load(undefined, { backend: 'cpu' });
      const { y } = await model.predict({ x: Object.assign(new Image(), { src: '/images/cross/01.png' }) });
      return { ...y, values: [...y.data] };
    }, `model${i}`);
    // For an input with no batch axis, `run` stacks the samples' results.
    const want = readTensor(wanted);
    assert.equal(mismatch(got, { ...want, shape: want.shape.slice(-shape.length) }, 0), null, `[${shape}]`);
  }
});

const loadIn = (site, folder, options = {}) => site.page.evaluate(async ([where, given]) => {
  const model = await (await import(`/${where}/model.mjs`)).load(where, { backend: 'cpu', ...given });
  return (await model.predict({ x: 1 })).y.data.at(-1);
}, [folder, options]);

const layers = last => [randomWeights(9000, 1), randomWeights(7000, 2), randomWeights(8000, 3), randomWeights(100, last)];

test('a damaged shard is named, and is not kept', async t => {
  const site = await openSite(t);
  const folder = site.convert(writeFrozenGraph(path.join(site.root, 'a.pb'), layers(4)), 'model', '--shard-size=16K');
  const name = shardsOf(folder)[2], file = path.join(folder, name), whole = fs.readFileSync(file);
  await site.visit();
  fs.writeFileSync(file, whole.map((byte, i) => (i === 99 ? ~byte : byte)));
  await assert.rejects(loadIn(site, 'model'), new RegExp(`${name}: the shard is damaged`));
  fs.rmSync(file);
  await assert.rejects(loadIn(site, 'model'), new RegExp(`${name}: the server answered 404`));
  fs.writeFileSync(file, whole);
  assert.equal(await loadIn(site, 'model'), layers(4)[3].at(-1));
});

for (const mode of ['stable', 'fixed']) {
  test(`after retraining the last layer, only the changed ${mode} shards are fetched`, async t => {
    const site = await openSite(t);
    const contents = folder => new Map(shardsOf(folder).map(name => [name, fs.readFileSync(path.join(folder, name), 'hex')]));
    const publish = (name, last) => contents(site.convert(writeFrozenGraph(path.join(site.root, 'a.pb'), layers(last)),
      name, '--shard-size=16K', `--shards=${mode}`));
    async function fetched(name, last, options) {
      await site.visit();
      site.requests.length = 0;
      assert.equal(await loadIn(site, name, options), layers(last)[3].at(-1));
      return site.requests.filter(request => request.endsWith('.bin')).map(request => path.basename(request)).sort();
    }

    const old = publish('model', 4);
    assert.deepEqual(await fetched('model', 4), [...old.keys()].sort());
    const now = publish('model', 5), changed = [...now.keys()].filter(name => now.get(name) !== old.get(name)).sort();
    assert.ok(changed.length > 0 && changed.length <= 2 && now.size >= 6);
    assert.deepEqual(await fetched('model', 5), changed);

    // Only the current shards stay, and one that rots in the cache is fetched again.
    assert.equal(await site.page.evaluate(async () => {
      const cache = await caches.open((await caches.keys())[0]), keys = await cache.keys();
      await cache.put(keys[0], new Response('rot'));
      return keys.length;
    }), now.size);
    assert.equal((await fetched('model', 5)).length, 1);
    publish('moved', 5);
    assert.deepEqual(await fetched('moved', 5), []);
    assert.equal((await fetched('moved', 5, { cache: false })).length, now.size);
  });
}
