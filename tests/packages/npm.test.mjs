// The npm package, installed from its file: the command and the API.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { writeGraph } from '../cli/graph_text.mjs';
import { fileWith, recorded } from '../cli/recorded.mjs';
import { attempt, program, readJson, scratch, tf2js, tf2jsJson } from '../cli/tool.mjs';
import { builtFile, contentsOf, installNpm, succeed } from './installed.mjs';

const project = installNpm(), home = path.join(project, 'node_modules/tf2js');
const command = path.join(project, 'node_modules/.bin/tf2js');
const api = await import(pathToFileURL(path.join(home, readJson(home, 'package.json').exports['.'].default)));
const run = (args, options) => spawnSync(command, args, { encoding: 'utf8', ...options });
const DEMO = 'testdata/demo/shapes.pb', H5 = recorded('keras/classifier_keras2.h5');

/** A model that takes seconds to verify. */
const slowModel = t => writeGraph(scratch(t), g => {
  let x = g.input('x', [700, 700]);
  for (let i = 0; i < 400; i++) x = g.op('Tanh', [g.op('MatMul', [x, x])]);
});

async function untilStaged(out) {
  while (!fs.existsSync(out) || !fs.readdirSync(out, { recursive: true }).some(name => name.endsWith('model.json'))) await setTimeout(10);
}

test('it is small, and has licences but no scripts or dependencies', () => {
  const { scripts, dependencies } = readJson(home, 'package.json');
  assert.deepEqual([scripts, dependencies], [undefined, undefined]);
  assert.ok(fs.statSync(builtFile(/\.tgz$/)).size < 4e6);
  assert.ok(fs.readdirSync(path.join(home, 'licenses')).includes('hdf5.txt'));
});

test('every case converts to the native bytes', () => {
  succeed(process.execPath, ['tests/packages/same_bytes.mjs', program, command, 'testdata/cases']);
});

test('the command prints and exits as the native one does', t => {
  const out = path.join(scratch(t), 'out');
  tf2js('convert', DEMO, out);
  for (const args of [['--help'], ['ops', '--json'], ['inspect', H5], ['check', out], ['convert', DEMO], ['inspect', 'README.md'],
    ['check', 'testdata'], ['convert', DEMO, out, '--max-bytes=1'], ['convert', DEMO, '/dev/null/out']]) {
    const [ours, native] = [run(args), attempt(args)].map(({ status, stdout, stderr }) => ({ status, stdout, stderr }));
    assert.deepEqual(ours, native);
  }
});

test('it reads pictures and a pipe, and writes gzip and the loader', t => {
  const [ours, native] = [scratch(t), scratch(t)];
  const options = ['--data=testdata/demo/images', '--samples=8', '--quantize=uint8', '--loader', '--gzip', '--sync'];
  succeed('sh', ['-c', 'cat "$1" | "$0" convert /dev/stdin "$2" $3', command, DEMO, ours, options.join(' ')]);
  tf2js('convert', DEMO, native, ...options);
  assert.deepEqual(contentsOf(ours), contentsOf(native));
});

test('a damaged HDF5 file ends in exit 3', t => {
  const whole = fs.readFileSync(H5), statuses = new Set();
  for (let start = 8; start < 2000; start += 97) {
    statuses.add(run(['inspect', fileWith(t, Buffer.from(whole).fill(0xfe, start, start + 24), 'model.h5')]).status);
  }
  assert.deepEqual([...statuses].filter(Boolean), [3]);
  assert.match(run(['inspect', fileWith(t, whole.subarray(0, 5000), 'model.h5')]).stderr, /damaged or incomplete HDF5/);
});

test('what WebAssembly cannot do points to the native program', async t => {
  const huge = fileWith(t, ''), out = path.join(scratch(t), 'out');
  fs.truncateSync(huge, 5 * 2 ** 30);
  const hungry = writeGraph(scratch(t), g => g.op('Tile', [g.input('x', [1]), g.ints([2 ** 30 - 1])]));
  for (const args of [['convert', DEMO, out, '--executor=gl'], ['convert', huge, out], ['run', hungry]]) {
    const { status, stderr } = run(args);
    assert.deepEqual([status, /Use the native tf2js/.test(stderr), fs.existsSync(out)], [4, true, false], stderr);
  }
  fs.truncateSync(huge, 2 ** 32 - 2 ** 20);
  await assert.rejects(api.convert(huge, out), error => error.exitStatus === 4 && /Use the native tf2js/.test(error.message));
});

test('Ctrl-C leaves nothing behind, and a log gets no progress bar', async t => {
  const out = path.join(scratch(t), 'out'), child = spawn(command, ['convert', slowModel(t), out]), said = child.stderr.toArray();
  await untilStaged(out);
  await setTimeout(600);
  child.kill('SIGINT');
  assert.deepEqual([await once(child, 'exit'), fs.existsSync(out), await said], [[null, 'SIGINT'], false, []]);
});

test('a conversion waits for another in its folder, and takes over from one that was killed', async t => {
  const out = scratch(t), first = spawn(command, ['convert', slowModel(t), out]);
  await untilStaged(out);
  const second = api.convert(DEMO, out);
  assert.equal(await Promise.race([second, setTimeout(700, 'waiting')]), 'waiting');
  first.kill('SIGKILL');
  assert.equal((await second).verified, true);
  assert.deepEqual(fs.readdirSync(out).filter(name => name.startsWith('.')), []);
});

test('the API gives the report of --json', async t => {
  const out = scratch(t), options = { outputs: ['probabilities'], quantize: ['float16'], requireVerify: true, set: { keep_prob: 1 }, gzip: false };
  const wanted = tf2jsJson('convert', DEMO, scratch(t), '--outputs=probabilities', '--quantize=float16', '--set=keep_prob=1');
  const report = await api.convert(pathToFileURL(DEMO), out, options);
  assert.deepEqual([Object.keys(report), report.written, report.verified], [Object.keys(wanted), wanted.written, true]);
  assert.deepEqual(await api.check(out), tf2jsJson('check', out));
  assert.deepEqual(await api.inspect(H5), tf2jsJson('inspect', H5));
  assert.equal((await api.verify(DEMO, out, { maxError: 0.01 })).verified, true);
});

test('a failure carries the report, and spells options as the API does', async t => {
  await assert.rejects(api.convert('testdata/keras/cut_keras3.keras', scratch(t)), error => {
    assert.deepEqual([error instanceof api.Tf2jsError, error.exitStatus, error.report.error.cause], [true, 3, 'unsupported']);
    return /mine is a custom[^]*`inputs`/.test(error.message);
  });
  await assert.rejects(api.convert(DEMO, scratch(t), { quantise: 'uint8' }), { exitStatus: 2, message: /quantise/ });
});

test('a conversion reports progress, and can be aborted', async t => {
  const out = path.join(scratch(t), 'out'), controller = new AbortController();
  const options = { signal: controller.signal, onProgress: ({ task }) => task.startsWith('running') && controller.abort() };
  await assert.rejects(api.convert(slowModel(t), out, options), { name: 'AbortError' });
  assert.equal(fs.existsSync(out), false);
});

test('tf2js/runtime runs what the package converts', async t => {
  const out = scratch(t);
  await api.convert('testdata/pictures/standardized.keras', out, { imageMean: [0.5, 0.5, 0.25], imageFit: 'crop' });
  const script = `const model = await (await import('tf2js/runtime')).load(${JSON.stringify(out)});
    const { probabilities } = await model.predict(model.exampleInputs());
    console.log(probabilities.shape.join(), model.inputs[0].image.mean.join());`;
  assert.equal(succeed(process.execPath, ['--input-type=module', '--eval', script], { cwd: project }).stdout, '1,3 0.5,0.5,0.25\n');
});

test('its types have every option, and reject a wrong one', () => {
  const options = [...fs.readFileSync('src/driver/options.def', 'utf8').matchAll(/\(\w+, "([a-z-]+)", [^\n]*"(?:convert|inspect|\*)/g)];
  const keys = options.map(([, name]) => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase())).filter(key => !/^gl[A-Z]|dumpAfter/.test(key));
  fs.writeFileSync(path.join(project, 'use.ts'), `import { convert, type ConvertOptions, type InspectOptions } from 'tf2js';
    import { load } from 'tf2js/runtime';
    const label: string | undefined = (await (await load('b', { threads: 2 })).predict({ x: [1] })).y.top?.[0].label;
    const keys: (keyof (ConvertOptions & InspectOptions))[] = ${JSON.stringify(keys)};
    const verified: boolean = (await convert('a', 'b', { maxError: 0.1 })).verified;
    // @ts-expect-error
    convert('a', 'b', { to: 'onnx' });`);
  succeed(path.resolve('node_modules/.bin/tsc'), ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', 'use.ts'], { cwd: project });
});
