// index.html in headless Chromium. SCREENSHOT=docs/tasks/page.png saves a picture of it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { writeGraph } from '../cli/graph_text.mjs';
import { shardsOf } from '../cli/models.mjs';
import { recorded } from '../cli/recorded.mjs';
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
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });

  const tensors = await page.evaluate('tf.memory().numTensors');
  await page.click('#sample');
  await page.waitForSelector('#outputs li:first-child:has-text("circle")');
  await settle(site);
  assert.equal(await page.evaluate('tf.memory().numTensors'), tensors);

  await page.setInputFiles('input[type=file]', 'testdata/demo/labels.txt');
  assert.match(await page.innerText('#error:visible'), /^input image: /);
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
