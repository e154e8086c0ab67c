// Builds a small application with Vite, in a project that has only the packages that it is given.
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'vite';

/** `sources` has the text of each file, and `packages` the folder of each package by its name. */
export async function buildWithVite(site, sources, packages) {
  const root = path.join(site.root, 'project');
  for (const [name, folder] of Object.entries(packages)) {
    fs.mkdirSync(path.dirname(path.join(root, 'node_modules', name)), { recursive: true });
    fs.symlinkSync(path.resolve(folder), path.join(root, 'node_modules', name));
  }
  const files = { 'index.html': '<script type="module" src="./main.mjs"></script>', ...sources };
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(root, name), text);
  await build({ root, configFile: false, base: './', logLevel: 'error', build: { outDir: path.join(site.root, 'app'), minify: false } });
  await site.page.goto(`${site.origin}/app/index.html`);
  return site.page.evaluate('window.answer');
}

/** `work` is a module that exports `answer`. It runs on the page, or in a worker. */
export const APPLICATIONS = {
  page: work => ({ 'work.mjs': work, 'main.mjs': "import { answer } from './work.mjs';\nwindow.answer = answer();" }),
  worker: work => ({
    'work.mjs': work,
    'worker.mjs': "import { answer } from './work.mjs';\nanswer().catch(String).then(found => postMessage(found));",
    'main.mjs': `const worker = new Worker(new URL('./worker.mjs', import.meta.url), { type: 'module' });
      window.answer = new Promise((resolve, reject) => Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject }));`,
  }),
};
