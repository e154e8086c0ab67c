// Converts one model, in a file system in memory, and zips the result.
import { sha256 } from '@noble/hashes/sha2.js';
import { zipSync } from 'fflate';
import { scanHdf5 } from '../lib/hdf5.mjs';
import { runJob, switchesOf } from '../lib/job.mjs';
import instantiate from '../lib/tf2js-page.mjs';
import { parseOptions, spellFlag } from './words.mjs';

const INPUT = '/input', OUTPUT = '/web_model';

/** @param {string} name */
const download = async name => (await fetch(new URL(name, import.meta.url))).arrayBuffer();

async function newInstance() {
  const [wasmBinary, scanner] = await Promise.all([download('tf2js-page.wasm'), download('hdf5.wasm').then(WebAssembly.compile)]);
  /** @type {import('../lib/module.mjs').Host} */
  const host = { createSha256: () => sha256.create(), scanHdf5: (image, most) => scanHdf5(scanner, image, most), poll() {} };
  return instantiate({ host, wasmBinary });
}

/** @param {any} FS @param {import('./files.mjs').Tree} tree */
async function mount(FS, tree) {
  for (const [path, blob] of tree) {
    FS.mkdirTree(`${INPUT}/${path}`.replace(/\/[^/]*$/, ''));
    FS.writeFile(`${INPUT}/${path}`, new Uint8Array(await blob.arrayBuffer()), { canOwn: true });
  }
  FS.chdir(INPUT);
}

/** Weights barely compress, so the files are only stored. @param {any} FS */
function zipOutput(FS) {
  const names = /** @type {string[]} */ (FS.readdir(OUTPUT)).filter(name => !name.startsWith('.'));
  const files = Object.fromEntries(names.map(name => [`${OUTPUT}/${name}`.slice(1), FS.readFile(`${OUTPUT}/${name}`)]));
  return new Blob([zipSync(files, { level: 0 })], { type: 'application/zip' });
}

/** @param {{ tree: import('./files.mjs').Tree, model: string, words: string[] }} request */
async function convert({ tree, model, words }) {
  const wasm = await newInstance(), options = parseOptions(words, switchesOf(wasm));
  await mount(wasm.FS, tree);
  const report = runJob(wasm, { command: 'convert', operands: [model, OUTPUT], options }, {
    spell: spellFlag,
    progress: (task, done, total) => postMessage({ progress: { task, done, total } }),
  });
  return { report, zip: report.ok ? zipOutput(wasm.FS) : null };
}

onmessage = ({ data }) => convert(data).then(result => postMessage(result), error => postMessage({ failure: error.message }));
