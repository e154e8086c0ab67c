#!/usr/bin/env node
// same_bytes.mjs NATIVE OTHER FOLDER: converts each case under the folder with both programs, and
// compares the exit statuses and the files.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';

const [native, other, folder] = process.argv.slice(2);
const work = fs.mkdtempSync(path.join(os.tmpdir(), 'tf2js-same-'));

function argumentsOf(file) {
  const c = JSON.parse(fs.readFileSync(file, 'utf8'));
  const outputs = /(?<!saved_model)\.(pb|pbtxt|gz|meta)$/.test(c.model) ? [`--outputs=${Object.keys(c.outputs)}`] : [];
  const chosen = ['signature', 'tags'].filter(key => c[key]).map(key => `--${key}=${c[key]}`);
  return [path.join(path.dirname(file), c.model), ...outputs, ...chosen, ...c.read_args ?? [], ...c.convert_args ?? []];
}

async function outcome(program, [model, ...options], out) {
  const status = await new Promise(resolve => {
    execFile(program, ['convert', model, out, ...options], error => resolve(error ? error.code ?? error.signal : 0));
  });
  const files = fs.existsSync(out) ? fs.readdirSync(out).map(name => [name, fs.readFileSync(path.join(out, name))]) : [];
  fs.rmSync(out, { recursive: true, force: true });
  return { status, files };
}

const cases = fs.readdirSync(folder, { recursive: true }).filter(name => name.endsWith('case.json')).sort();
const pending = cases.values();
let differing = 0;
await Promise.all(Array.from({ length: os.availableParallelism() }, async (_, lane) => {
  for (const name of pending) {
    const args = argumentsOf(path.join(folder, name)), out = path.join(work, `${lane}`);
    const wanted = await outcome(native, args, out), got = await outcome(other, args, out);
    if (isDeepStrictEqual(got, wanted)) continue;
    console.log(`differs\t${name}\texit ${got.status}, and ${wanted.status} natively`);
    differing++;
  }
}));
fs.rmSync(work, { recursive: true });
console.log(`${cases.length - differing} the same, ${differing} different`);
process.exit(differing > 0 || cases.length === 0 ? 1 : 0);
