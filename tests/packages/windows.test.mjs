// The npm package on Windows's Node, under wine. docs/internals/webassembly.md says how to get both.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { recorded } from '../cli/recorded.mjs';
import { scratch, tf2js } from '../cli/tool.mjs';
import { contentsOf, installNpm, lastingFolder, succeed } from './installed.mjs';

assert.ok(process.env.WINDOWS_NODE, 'set WINDOWS_NODE to the path of node.exe');
const WINEPREFIX = lastingFolder(), env = { ...process.env, WINEPREFIX, WINEDEBUG: '-all' };
succeed('winecfg', ['-v', 'win10'], { env, stdio: 'ignore' });

const home = path.join(WINEPREFIX, 'drive_c/My Models');
fs.cpSync(installNpm(), home, { recursive: true });
fs.cpSync(recorded('formats/signatures'), path.join(home, 'saved model'), { recursive: true });
fs.cpSync(recorded('keras/classifier_keras3.keras'), path.join(home, 'modèle 1.keras'));

/** Under wine, Node cannot write to a Unix pipe. */
function node(status, ...args) {
  const log = path.join(WINEPREFIX, 'log'), fd = fs.openSync(log, 'w');
  const run = spawnSync('wine', [process.env.WINDOWS_NODE, ...args], { env, cwd: home, stdio: ['ignore', fd, fd] });
  fs.closeSync(fd);
  assert.equal(run.status, status, fs.readFileSync(log, 'utf8'));
  return fs.readFileSync(log, 'utf8');
}

const command = (status, ...args) => node(status, 'node_modules\\tf2js\\node\\cli.mjs', ...args);

for (const model of ['saved model', 'modèle 1.keras']) {
  test(`${model} converts to the native bytes, and leaves nothing else`, t => {
    const native = scratch(t);
    tf2js('convert', path.join(home, model), native);
    // The second time, it replaces a model.
    command(0, 'convert', `C:\\My Models\\${model}`, 'C:\\My Models\\web\\new model\\', '--sync', '--quantize=float16');
    assert.match(command(0, 'convert', `.\\${model}`, 'web\\new model'), /^Verified/m);
    command(0, 'check', 'c:\\my models\\web\\new model\\model.json');
    assert.deepEqual(contentsOf(path.join(home, 'web/new model')), contentsOf(native));
  });
}

test('a failed conversion leaves no folder', () => {
  command(1, 'convert', 'saved model', 'C:\\failed\\out', '--max-bytes=1');
  assert.equal(fs.existsSync(path.join(home, '../failed')), false);
});

test('the API works, with samples that spill to a temporary file', () => {
  fs.cpSync('testdata/demo', path.join(home, 'demo'), { recursive: true });
  fs.writeFileSync(path.join(home, 'use.mjs'), `import { convert } from 'tf2js';
    const options = { data: 'demo\\\\images', dataCache: '1K', maxError: 0.05, labels: 'C:\\\\My Models\\\\demo\\\\labels.txt', loader: true };
    console.log((await convert('demo\\\\shapes.pb', 'C:\\\\from api', options)).verified);`);
  assert.equal(node(0, 'use.mjs').trim(), 'true');
  const temporary = node(0, '--print', 'os.tmpdir()').trim().replace('C:', 'drive_c').replaceAll('\\', '/');
  assert.deepEqual(fs.readdirSync(path.join(WINEPREFIX, temporary)), []);
});
