// model.mjs inside an application that a bundler has built.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { build } from 'esbuild';
import { APPLICATIONS, buildWithVite } from './bundle.mjs';
import { openSite } from './site.mjs';

const DEMO = 'testdata/demo/shapes.pb', LABELS = '--labels=testdata/demo/labels.txt';
const SLIM = Object.fromEntries(['core', 'converter', 'backend-cpu'].map(part => [`@tensorflow/tfjs-${part}`, `node_modules/@tensorflow/tfjs-${part}`]));
const CLASSIFY = `const image = await (await fetch('/images/square/00.png')).blob();
  return (await model.predict({ image })).probabilities.top[0].label;`;

for (const [place, application] of Object.entries(APPLICATIONS)) {
  test(`Vite builds a ${place} with only core, converter and one back end`, async t => {
    const site = await openSite(t, { offline: true });
    site.convert(DEMO, 'model', LABELS);
    assert.equal(await buildWithVite(site, application(`
      import * as core from '@tensorflow/tfjs-core';
      import { loadGraphModel } from '@tensorflow/tfjs-converter';
      import '@tensorflow/tfjs-backend-cpu';
      import { load } from '../model/model.mjs';
      export async function answer() {
        const model = await load('/model/', { tf: { ...core, loadGraphModel }, backend: 'auto' });
        ${CLASSIFY}
      }`), SLIM), 'square');
  });
}

test('esbuild finds TF.js for the loader by itself', async t => {
  const site = await openSite(t, { offline: true }), folder = site.convert(DEMO, 'model', LABELS);
  const contents = `import { load } from './model.mjs';
    export async function answer() {
      const model = await load('/model/', { backend: 'cpu' });
      ${CLASSIFY}
    }`;
  await build({ stdin: { contents, resolveDir: folder }, nodePaths: ['node_modules'], bundle: true, format: 'esm', outfile: path.join(site.root, 'app.mjs') });
  await site.page.goto(site.origin);
  assert.equal(await site.page.evaluate(async () => (await import('/app.mjs')).answer()), 'square');
});
