// The page that converts, in headless Chromium. SCREENSHOTS=folder saves pictures of it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { unzipSync, zipSync } from 'fflate';
import { openSite } from '../browser/site.mjs';
import { writeGraph } from '../cli/graph_text.mjs';
import { recorded } from '../cli/recorded.mjs';
import { readJson, scratch, tf2js } from '../cli/tool.mjs';
import { Runtimes } from '../tfjs/runtimes.mjs';
import { fromCase, mismatch } from '../tfjs/tensors.mjs';
import { buildFolder, contentsOf } from './installed.mjs';

async function openConverter(t) {
  const site = await openSite(t, { offline: true }), { page } = site;
  fs.cpSync(path.join(buildFolder, 'site'), path.join(site.root, 'site'), { recursive: true });
  page.on('request', request => assert.ok(request.method() === 'GET' && request.url().includes(site.origin), request.url()));
  await page.goto(`${site.origin}/site/index.html`);
  t.after(() => assert.deepEqual(site.errors, []));
  return page;
}

async function outcome(page, picture) {
  await page.waitForSelector('#outcome:not([data-state=working])');
  if (picture && process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, picture), fullPage: true });
  return page.innerText('#outcome');
}

/** Gives the folder web_model from the zip. */
async function download(t, page) {
  const [file] = await Promise.all([page.waitForEvent('download'), page.press('#download', 'Enter')]);
  const folder = path.join(scratch(t), 'web_model');
  fs.mkdirSync(folder);
  for (const [name, bytes] of Object.entries(unzipSync(fs.readFileSync(await file.path())))) fs.writeFileSync(path.join(folder, '..', name), bytes);
  return folder;
}

async function assertRightInTfjs(folder, { inputs, outputs }) {
  const runtimes = await Runtimes.start(path.dirname(folder));
  const feeds = Object.fromEntries(Object.entries(inputs).map(([name, tensor]) => [name, fromCase(tensor)]));
  const got = await runtimes.predict('web_model', { backend: 'webgl', feeds, fetches: Object.keys(outputs) }).finally(() => runtimes.stop());
  assert.deepEqual(Object.values(outputs).map((want, i) => mismatch(got.outputs[i], fromCase(want), 2e-3)).filter(Boolean), []);
}

for (const [input, name] of [['#files', 'keras/classifier_keras3_keras'], ['#folder', 'formats/signatures']]) {
  test(`${name} converts to the native bytes, and runs in TF.js`, async t => {
    const page = await openConverter(t), native = scratch(t);
    const testCase = readJson(recorded(`${name}.case.json`)), model = recorded(path.join(path.dirname(name), testCase.model));
    await page.setInputFiles(input, model);
    assert.match(await outcome(page), /^Converted and verified[^]*Found[^]*Stripped[^]*loadGraphModel/);
    const folder = await download(t, page);
    tf2js('convert', model, native);
    assert.deepEqual(contentsOf(folder), contentsOf(native));
    await assertRightInTfjs(folder, testCase);
  });
}

test("a Mac's zip that is dropped converts, at the precision that the keyboard picks", async t => {
  const page = await openConverter(t);
  const zip = zipSync({ 'my model/shapes.pb': fs.readFileSync('testdata/demo/shapes.pb'), '__MACOSX/my model/._shapes.pb': new Uint8Array(9) });
  const dataTransfer = await page.evaluateHandle(bytes => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(bytes)], 'Archive.zip'));
    return transfer;
  }, [...zip]);
  await page.dispatchEvent('body', 'drop', { dataTransfer });
  assert.match(await outcome(page, 'site.png'), /dropout layers: 1[^]*51\.9 KiB/);
  await page.press('input[name=precision]:checked', 'ArrowRight');
  assert.match(await outcome(page), /^Converted and verified[^]*Size\s+2\d\.\d KiB/);
  assert.match(JSON.stringify(readJson(await download(t, page), 'model.json').weightsManifest), /float16/);
});

test("a refusal's remedy works on the page, at a phone's width", async t => {
  const page = await openConverter(t);
  await page.setViewportSize({ width: 320, height: 600 });
  await page.setInputFiles('#files', 'testdata/keras/cut_text.keras');
  assert.match(await outcome(page), /^Not converted[^]*Hashing with a salt/);
  await page.fill('#options', '--outputs pool');
  await page.press('#options', 'Enter');
  const [advice] = /--inputs \w+/.exec(await outcome(page, 'site-phone.png'));
  assert.equal(await page.isVisible('#download'), false);
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 320);
  await page.fill('#options', `--outputs pool ${advice}`);
  await page.press('#options', 'Enter');
  assert.match(await outcome(page), /^Converted and verified/);
});

test('wrong files are named, and names stay text', async t => {
  const page = await openConverter(t), name = '<img src=x>';
  await page.setInputFiles('#files', { name: 'broken.zip', mimeType: 'application/zip', buffer: Buffer.from('PK') });
  assert.match(await outcome(page), /broken\.zip cannot be unpacked/);
  await page.setInputFiles('#files', { name: 'cut.h5', mimeType: '', buffer: fs.readFileSync(recorded('keras/classifier_keras2.h5')).subarray(0, 5000) });
  assert.match(await outcome(page), /cut\.h5: is a damaged/);
  await page.setInputFiles('#files', writeGraph(scratch(t), g => g.op('Neg', [g.input(name, [2])])));
  assert.ok((await outcome(page)).includes(name));
  assert.equal(await page.locator('img').count(), 0);
});

test('a long conversion shows progress, and can be cancelled', async t => {
  const page = await openConverter(t);
  await page.setInputFiles('#files', writeGraph(scratch(t), g => {
    let x = g.input('x', [900, 900]);
    for (let i = 0; i < 400; i++) x = g.op('Tanh', [g.op('MatMul', [x, x])]);
  }));
  await page.waitForSelector('#reason:has-text("Running")');
  await page.click('#cancel');
  assert.deepEqual([await outcome(page), await page.evaluate('document.activeElement.id')], ['Cancelled', 'verdict']);
});
