// tf2js/runtime in headless Chromium: on a page, in a worker, bundled, and on several threads.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { APPLICATIONS, buildWithVite } from '../browser/bundle.mjs';
import { DETECTOR, EXPECTED, SEGMENTER, assertOnShapes } from '../browser/scene.mjs';
import { openSite } from '../browser/site.mjs';
import { program } from '../cli/tool.mjs';
import { fromCase, mismatch } from '../tfjs/tensors.mjs';

const ISOLATED = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

async function siteWith(t, [source, ...args], headers) {
  const site = await openSite(t, { offline: true, headers });
  site.convert(source, 'model', ...args);
  fs.cpSync(path.join(path.dirname(program), 'runtime/package'), path.join(site.root, 'tf2js/runtime'), { recursive: true });
  fs.copyFileSync('js/package.json', path.join(site.root, 'tf2js/package.json'));
  return site;
}

for (const [place, application] of Object.entries(APPLICATIONS)) {
  test(`Vite builds a ${place} that detects shapes without TF.js`, async t => {
    const site = await siteWith(t, DETECTOR, ISOLATED);
    assertOnShapes(await buildWithVite(site, application(`import { load } from 'tf2js/runtime';
      export async function answer() {
        const image = await (await fetch('/scene.png')).blob();
        return (await (await load('/model/')).predict({ image })).detection_boxes.detections;
      }`), { tf2js: path.join(site.root, 'tf2js') }));
  });
}

for (const [name, headers, workers] of [['a plain page has one thread', {}, 0], ['an isolated page has several', ISOLATED, 2],
  ['a policy that forbids workers leaves one', { ...ISOLATED, 'Content-Security-Policy': "worker-src 'none'" }, 0]]) {
  test(name, async t => {
    const site = await siteWith(t, SEGMENTER, headers), { page } = site;
    await page.goto(site.origin);
    await page.evaluate(async () => void (window.model = await (await import('/tf2js/runtime/index.mjs')).load('model', { threads: 3 })));
    const middleRow = () => page.evaluate(async () => {
      const { data } = (await window.model.predict({ image: Object.assign(new Image(), { src: '/scene.png' }) })).classes;
      return { dtype: 'float32', shape: [96, 4], values: [...data.slice(48 * 96 * 4, 49 * 96 * 4)] };
    });
    for (let run = 0; run < 30 || page.workers().length < workers; run++) {
      assert.equal(mismatch(await middleRow(), fromCase(EXPECTED.segmenter_middle_row), 1e-3), null);
      assert.ok(run < 1000, 'no worker has started');
    }
    assert.deepEqual([page.workers().length, site.errors], [workers, []]);

    const closed = page.workers().map(worker => worker.waitForEvent('close'));
    await page.evaluate('model.dispose()');
    await Promise.all(closed);
  });
}
