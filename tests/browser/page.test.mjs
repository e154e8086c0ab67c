// index.html in headless Chromium. SCREENSHOTS=FOLDER saves pictures of it, such as docs/tasks/page.png.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { writeGraph } from '../cli/graph_text.mjs';
import { shardsOf } from '../cli/models.mjs';
import { recorded } from '../cli/recorded.mjs';
import { DETECTOR, SEGMENTER, assertOnShapes } from './scene.mjs';
import { openSite, packageFile } from './site.mjs';

const DEMO = ['testdata/demo/shapes.pb', 'shapes', '--labels=testdata/demo/labels.txt'];
const TIMED = /^\w+\t[\d.]+ ms\t[\d.]+ ms\t(reference|none|\de[-+]\d+)$/;

async function settle({ page }) {
  await page.waitForSelector('#outputs article, #error:not([hidden])');
  await page.waitForSelector('#run:enabled');
  // On a busy machine any model may seem too slow for the cpu back end.
  if (await page.isVisible('td button')) {
    await page.click('td button');
    await page.waitForSelector('td button', { state: 'detached' });
    await page.waitForSelector('#run:enabled');
  }
  return { error: await page.locator('#error:visible').allInnerTexts(), rows: await page.locator('#backends tr').allInnerTexts() };
}

const screenshot = (page, name) => process.env.SCREENSHOTS && page.screenshot({ path: path.join(process.env.SCREENSHOTS, name), fullPage: true });

async function openPage(site, name) {
  await site.page.goto(`${site.origin}/${name}/index.html`);
  await site.page.waitForSelector('#progress', { state: 'hidden' });
}

test('a chosen image is classified and timed on each back end', async t => {
  const site = await openSite(t), { page } = site;
  site.convert(...DEMO);
  await openPage(site, 'shapes');
  await page.setInputFiles('input[type=file]', 'testdata/demo/images/triangle/03.png');
  const { error, rows } = await settle(site);
  assert.deepEqual([error, site.errors, rows.map(row => row.split('\t')[0])], [[], [], ['webgl', 'webgpu', 'wasm', 'cpu']]);
  for (const row of rows) assert.match(row, TIMED);
  assert.match(await page.innerText('#outputs li'), /^triangle\s+(9\d|100)\.\d%/);
  assert.match(await page.innerText('#announcement'), /triangle/);
  await screenshot(page, 'classifier.png');

  const tensors = await page.evaluate('tf.memory().numTensors'), firstRuns = () => page.locator('td:nth-child(2)').allInnerTexts();
  const first = await firstRuns();
  await page.press('#sample', 'Enter');
  await page.waitForSelector('#outputs li:first-child:has-text("circle")');
  await settle(site);
  assert.deepEqual([await page.evaluate('tf.memory().numTensors'), await firstRuns()], [tensors, first]);
  assert.match(await page.evaluate('document.activeElement.id'), /^(sample|run)$/);

  await page.setViewportSize({ width: 320, height: 640 });
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 320);
  await screenshot(page, 'narrow.png');

  await page.setInputFiles('input[type=file]', 'testdata/demo/labels.txt');
  assert.match(await page.innerText('#error:visible'), /^input image: this browser cannot read labels.txt/);
  assert.deepEqual([await page.locator('#outputs article').count(), await page.locator('td.note').count()], [0, 0]);
});

async function showScene(t, [source, ...args], name) {
  const site = await openSite(t);
  site.convert(source, name, ...args);
  await openPage(site, name);
  await site.page.setInputFiles('input[type=file]', 'testdata/pictures/scene.png');
  assert.deepEqual((await settle(site)).error, []);
  return site.page;
}

/** The colour that is drawn at a place of the scene, which is 480 wide. */
const colourAt = (page, x, y) => page.locator('#outputs canvas').evaluate((canvas, place) =>
  [...canvas.getContext('2d').getImageData(...place.map(at => at * canvas.width / 480), 1, 1).data.slice(0, 3)], [x, y]);

test('detections are drawn with a legend, and can be opened and saved', async t => {
  const page = await showScene(t, DETECTOR, 'detector');
  await screenshot(page, 'page.png');
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('[aria-label="Save detection_boxes as JSON"]')]);
  const { detections, shape } = JSON.parse(fs.readFileSync(await download.path(), 'utf8')), { x, y, height } = detections[0].box;
  assertOnShapes(detections);
  const swatch = await page.locator('.swatch').first().evaluate(element => element.style.background);
  assert.equal(`rgb(${(await colourAt(page, x, y + height / 2)).join(', ')})`, swatch);

  await page.click('#outputs summary');
  await page.waitForFunction(rows => document.querySelector('#outputs textarea').value.trim().split('\n').length === rows, shape[1]);
});

test('a mask is drawn with a legend', async t => {
  const page = await showScene(t, SEGMENTER, 'segmenter');
  await screenshot(page, 'mask.png');
  assert.deepEqual(await page.locator('#outputs li > :first-child').allInnerTexts(), ['background', 'circle', 'square', 'triangle']);
  assert.deepEqual(await colourAt(page, 10, 250), [236, 232, 220]);
  assert.notDeepEqual(await colourAt(page, 100, 100), [160, 90, 40]);
});

test('text is typed plainly, and each example works', async t => {
  const site = await openSite(t), { page } = site;
  for (const [i, [shape, type, typed, wanted]] of [[[-1], 'DT_STRING', 'good film\n[bad] one', '"good film", "[bad] one"'],
    [[-1, 1], 'DT_STRING', '42', '"42"'], [[-1, 3], 'DT_STRING', 'so  good', '"so", "good", ""'], [[-1, -1], 'DT_STRING', 'a b\nc', '"a", "b", "c", ""'],
    [[2], 'DT_STRING', '["a b", "c"]', '"a b", "c"'], [[-1, 3], 'DT_INT32', '1 2, 3', '1, 2, 3'], [[-1, -1, -1], 'DT_INT32', '[[[4]]]', '4']].entries()) {
    site.convert(writeGraph(site.root, g => g.op('Identity', [g.input('text', shape, type)], { name: 'y' })), `m${i}`, '--outputs=y');
    await openPage(site, `m${i}`);
    await page.click('#run');
    assert.deepEqual((await settle(site)).error, [], `[${shape}]`);
    await page.fill('#inputs textarea', typed);
    await page.click('#run');
    await settle(site);
    assert.equal(await page.innerText('#outputs pre'), wanted);
  }
  await page.fill('#inputs textarea', 'good film');
  await page.click('#run');
  assert.match((await settle(site)).error[0], /no vocabulary/);
  assert.equal(await page.locator('#outputs article').count(), 0);
});

test("after a good visit, the page still tests the server's files", async t => {
  const site = await openSite(t, { headers: { 'Cache-Control': 'max-age=31536000, immutable' } }), folder = site.convert(...DEMO);
  await site.visit();
  await site.page.evaluate(async () => void await (await import('/shapes/model.mjs')).load());
  await openPage(site, 'shapes');
  assert.match(await site.page.innerText('#status'), /checked and loaded/);
  fs.rmSync(path.join(folder, shardsOf(folder)[0]));
  await openPage(site, 'shapes');
  assert.match(await site.page.innerText('#error:visible'), /the server answered 404/);
});

test('names and labels stay text', async t => {
  const site = await openSite(t), { page } = site, file = path.join(site.root, 'labels.txt');
  const labels = ['<img src=x onerror="window.hit=1">', '</script><script>window.hit=1</script>', '"];window.hit=1;//\\', '${window.hit=1}`$&\u2028x'];
  const input = '<b onclick="window.hit=1">x</b>', output = '__proto__';
  fs.writeFileSync(file, labels.join('\n'));
  site.convert(writeGraph(site.root, g => g.op('Neg', [g.input(input, [-1, 4])], { name: output })), '<i>m', `--labels=${file}`);
  await openPage(site, '<i>m');
  await page.fill('textarea', '[1, 2, 3, 4]');
  await page.click('#run');
  assert.deepEqual((await settle(site)).error, []);
  assert.deepEqual(await page.locator('li span:first-child').allTextContents(), labels);
  assert.deepEqual(await page.locator('h1, h3').allTextContents(), ['<i>m', `${input}float32[?,4]`, `${output}float32[1,4]`]);
  assert.deepEqual([await page.evaluate('window.hit'), await page.locator('body :is(img, b, i)').count()], [undefined, 0]);
});

test('a sample runs for strings, state and layers, with a local TF.js and no network', async t => {
  const site = await openSite(t, { offline: true });
  for (const [name, source, ...args] of [['tables', 'control/tables.pb', '--outputs=out0,out1,out2,out3'],
    ['state', 'graph/stateful_lstm', '--state=io'], ['layers', 'keras/merging_keras2.h5', '--to=layers']]) {
    const folder = site.convert(recorded(source), name, ...args);
    fs.copyFileSync(packageFile('@tensorflow/tfjs/dist/tf.min.js'), path.join(folder, 'tf.min.js'));
    await openPage(site, name);
    await site.page.click('#sample');
    const { error, rows } = await settle(site);
    assert.deepEqual(error, []);
    for (const row of rows.slice(1, 3)) assert.match(row, /not available here/);
    assert.match(rows[3], TIMED);
  }
});

test('the page says why it cannot start', async t => {
  const site = await openSite(t, { offline: true }), folder = site.convert(...DEMO), [shard] = shardsOf(folder);
  const says = async pattern => assert.match(await site.page.innerText('#error:visible'), pattern);
  await site.page.goto(`file://${folder}/index.html`);
  await says(/Serve this folder/);
  await openPage(site, 'shapes');
  await says(/put tf.min.js beside this page/);
  fs.copyFileSync(packageFile('@tensorflow/tfjs/dist/tf.min.js'), path.join(folder, 'tf.min.js'));
  fs.truncateSync(path.join(folder, shard), 10);
  await openPage(site, 'shapes');
  await says(new RegExp(`${shard}: the shard is damaged`));
});
