#!/usr/bin/env node
// Holds tf2js to TensorFlow's recorded outputs. testdata/README.md describes the cases.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import tf from '@tensorflow/tfjs';
import { Runtimes, ShaderFailed, TfjsThrew } from './runtimes.mjs';
import { extensionFor, fromCase, mismatch, readTensor, tfjsDtype, writeTensor } from './tensors.mjs';

const { values: options } = parseArgs({
  options: {
    bin: { type: 'string', default: process.env.TF2JS ?? 'build/tf2js' },
    cases: { type: 'string', default: 'testdata/cases' },
    on: { type: 'string', default: 'source-cpu,tfjs-cpu,tfjs-wasm' },
    runtime: { type: 'string', default: 'build/runtime/package/index.mjs' },
    match: { type: 'string', default: '' },
  },
});

class Skip extends Error {}
class WrongOutput extends Error {}

/** The words in which `check` predicts each kind of failure. `either` is for faults that depend on sizes or on memory. */
const CHECK_SAYS = { throws: 'cannot run', either: 'gives wrong results or throws', wrong: 'gives wrong results' };

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v)]));
const tool = args => spawnSync(options.bin, args, { encoding: 'utf8', timeout: 120_000 });

function expectStatus(run, status, text = '') {
  if (run.error) throw run.error;
  if (run.status !== status) throw new Error(`exit ${run.status ?? run.signal}, want ${status}: ${run.stderr}`);
  if (!run.stderr.includes(text)) throw new Error(`"${text}" is not in: ${run.stderr}`);
  return run;
}

function loadCase(file) {
  const c = JSON.parse(fs.readFileSync(path.join(options.cases, file), 'utf8'));
  return {
    read_args: [], convert_args: [], fails_on: [], skip_on: [], without: [], traps: {}, training_inputs: {}, tolerance: 2e-4, ...c,
    name: file.replace('.case.json', ''), model: path.join(options.cases, path.dirname(file), c.model),
    inputs: mapValues(c.inputs, fromCase), outputs: mapValues(c.outputs, fromCase), conversions: new Map(),
  };
}

function tensorArgs(option, tensors, write) {
  return Object.entries(tensors).map(([name, tensor], i) => {
    const file = path.join(work, `${option}${i}${extensionFor(tensor)}`);
    if (write) writeTensor(file, tensor);
    return { file, arg: `--${option}=${name}=${file}` };
  });
}

/** Converts once for each set of extra arguments. */
function convert(c, extra = []) {
  const key = extra.join(' ');
  if (!c.conversions.has(key)) {
    const folder = `model${nextFolder++}`;
    const outputs = /(?<!saved_model)\.(pb|pbtxt|gz|meta)$/.test(c.model) ? [`--outputs=${Object.keys(c.outputs)}`] : [];
    const args = ['convert', '--json', c.model, path.join(work, folder), ...outputs, ...c.read_args, ...c.convert_args];
    c.conversions.set(key, { folder, ...tool([...args, ...extra]) });
  }
  return c.conversions.get(key);
}

function converted(c) {
  const run = expectStatus(convert(c), 0);
  const report = JSON.parse(run.stdout);
  if (!report.verified && !c.unverifiable) {
    // Synthetic inputs suit most graphs. The rest must verify on the case's own.
    const feeds = tensorArgs('feed', c.inputs, true).map(({ arg }) => arg);
    expectStatus(convert(c, ['--require-verify', ...feeds]), 0);
  }
  const written = fs.readFileSync(path.join(work, run.folder, 'model.json'), 'utf8');
  assert.deepEqual(c.without.filter(op => written.includes(`"op":"${op}"`)), [], 'these ops are still there');
  return { folder: run.folder, backends: report.backends, kernels: report.kernels };
}

function compare(c, got, scale = 1) {
  const wanted = Object.entries(c.outputs);
  if (got.length !== wanted.length) throw new Error(`${got.length} outputs, want ${wanted.length}`);
  wanted.forEach(([name, want], i) => {
    const why = mismatch(got[i], want, c.tolerance * scale);
    if (why) throw new WrongOutput(`WRONG ${name}: ${why}`);
  });
}

function runInTool(c, model, backend, extra) {
  const fetches = tensorArgs('fetch', c.outputs, false);
  const tensors = [...tensorArgs('feed', c.inputs, true), ...fetches].map(({ arg }) => arg);
  const run = tool(['run', model, `--executor=${backend}`, ...extra, ...tensors]);
  if (run.stderr.includes('GL is not available') && !process.env.REQUIRE_GL) throw new Skip('no GL here');
  expectStatus(run, 0);
  compare(c, fetches.map(({ file }) => readTensor(file)));
}

async function runInTfjs(c, folder, backend, { layers = false, on = runtimes } = {}) {
  const feeds = mapValues(c.inputs, tensor => ({ ...tensor, dtype: tfjsDtype(tensor.dtype) }));
  const fetches = c.ordered ? undefined : Object.keys(c.outputs);
  // Twice, because a model can dispose of its own weights on the first run.
  const { outputs, kernels } = await on.predict(folder, { backend, layers, feeds, fetches, runs: 2 });
  compare(c, outputs, backend === 'webgl' ? 10 : 1);
  return kernels;
}

async function runInRuntime(c, folder) {
  const model = await (await import(path.resolve(options.runtime))).load(path.join(work, folder));
  // As in TF.js, an input that the conversion removed may still be fed, and an integer wraps to 32 bits.
  const feeds = Object.fromEntries(model.inputs.filter(({ name }) => name in c.inputs).map(({ name, dtype }) =>
    [name, { shape: c.inputs[name].shape, data: dtype === 'int32' ? Int32Array.from(c.inputs[name].values) : c.inputs[name].values }]));
  for (let run = 0; run < 2; run++) {
    const results = await model.predict(feeds);
    const wanted = c.ordered ? Object.values(results) : Object.keys(c.outputs).map(name => results[name]);
    compare(c, wanted.map(result => ({ ...result, values: Array.from(result.data) })));
  }
  await model.dispose();
}

/** A sweep's case does not say what conversion will do, so a refusal or a warning is taken as it comes. */
async function testSwept(c, backend) {
  const run = convert(c), { diagnostics, error } = JSON.parse(run.stdout);
  if (run.status === 3) throw new Skip(`refused: ${(diagnostics[0] ?? error).message}`);
  expectStatus(run, 0);
  const warning = diagnostics.find(({ message }) => new RegExp(`^[^:]* ${backend}\\b|^\\w+ may differ from TensorFlow:`).test(message));
  await runInTfjs(c, run.folder, backend).catch(failure => { throw warning ? new Skip(warning.message) : failure; });
}

async function testGraph(c, side, backend) {
  if (c.swept && side === 'tfjs') return testSwept(c, backend);
  if (c.skip_on.includes(backend)) throw new Skip('its integers do not fit a float');
  if (side === 'source') {
    if (c.converted_only) throw new Skip('the source gives these outputs only once it is converted');
    const pins = Object.entries(c.training_inputs).map(([name, value]) => `--set=${name}=${value}`);
    return runInTool(c, c.model, backend, [...c.read_args, ...pins]);
  }
  if (c.refused) return expectStatus(convert(c), 3, c.refused);
  const { folder, backends, kernels } = converted(c);
  if (backend === 'runtime') return runInRuntime(c, folder);
  if (side === 'converted') return runInTool(c, path.join(work, folder), backend, []);
  // So many cases have a string or sparse op without a webgpu kernel that they do not declare it.
  if (backend === 'webgpu' && /webgpu: this back end lacks the op/.test(convert(c).stderr)) {
    await assert.rejects(runInTfjs(c, folder, backend, { on: trapRuntimes }), /not registered for backend/);
    throw new Skip('warned of at conversion');
  }
  if (backends.includes(backend) === c.fails_on.includes(backend)) {
    throw new Error(`convert promises [${backends}], the case excepts [${c.fails_on}]: ${convert(c).stderr}`);
  }
  if (c.fails_on.includes(backend)) throw new Skip('warned of at conversion');
  assert.deepEqual(kernels.filter(kernel => !tf.getKernel(kernel, 'cpu')), [], 'these are no kernels');
  const unlisted = (await runInTfjs(c, folder, backend)).filter(kernel => !kernels.includes(kernel));
  return assert.deepEqual(unlisted, [], `a custom bundle would lack ${unlisted}`);
}

async function testLayers(c, backend) {
  const run = convert(c, ['--to=layers']);
  if (c.layers !== true) return expectStatus(run, 3, c.layers);
  if (backend === 'webgpu' && /masked recurrent layer on webgpu/.test(run.stderr)) {
    await assert.rejects(runInTfjs(c, run.folder, backend, { layers: true, on: trapRuntimes }), ShaderFailed);
    throw new Skip('warned of at conversion');
  }
  return runInTfjs(c, expectStatus(run, 0).folder, backend, { layers: true });
}

/** Gives {kind, why}, where kind is 'right', 'throws' or 'wrong'. A timeout or a harness error is thrown on. */
async function outcomeInTfjs(c, folder, backend) {
  try {
    await runInTfjs(c, folder, backend, { on: trapRuntimes });
    return { kind: 'right', why: 'so it is no trap' };
  } catch (error) {
    if (error instanceof TfjsThrew) return { kind: 'throws', why: error.message };
    if (error instanceof WrongOutput || error instanceof ShaderFailed) return { kind: 'wrong', why: error.message };
    throw error;
  } finally {
    // A wasm kernel that goes wrong may have written past its buffers.
    if (backend === 'wasm') await trapRuntimes.reset(backend);
  }
}

/** Gives {kind, why} as `check` predicts them. One node that throws hides the wrong results of others. */
function outcomeByCheck(folder, op, backend) {
  const run = expectStatus(tool(['check', '--json', path.join(work, folder), `--backends=${backend}`]), 1);
  const errors = JSON.parse(run.stdout).diagnostics.filter(found => found.severity === 'error').map(found => found.message);
  // If and While may be written as StatelessIf and StatelessWhile.
  const says = key => errors.some(message => new RegExp(`^(Stateless)?${op} ${CHECK_SAYS[key]}`).test(message));
  const kind = Object.keys(CHECK_SAYS).find(says);
  return { kind, why: errors.join('; ') };
}

async function testTrap(c, op, backend, kind) {
  const { folder } = expectStatus(convert(c, [`--allow-op=${op}`, '--no-verify']), 0);
  const real = await outcomeInTfjs(c, folder, backend), predicted = outcomeByCheck(folder, op, backend);
  if (real.kind !== kind) throw new Error(`the case declares "${kind}", but TF.js shows "${real.kind}": ${real.why}`);
  if (![kind, 'either'].includes(predicted.kind)) throw new Error(`check does not say "${op} ${CHECK_SAYS[kind]}": ${predicted.why}`);
}

function testsOf(c, target) {
  const [side, backend] = target.split('-');
  const tests = [[target, () => testGraph(c, side, backend)]];
  if (side !== 'tfjs') return tests;
  if (c.layers) tests.push([`${target} as layers`, () => testLayers(c, backend)]);
  for (const [op, kinds] of Object.entries(c.traps)) {
    for (const [kind, backends] of Object.entries(kinds)) {
      if (backends.includes(backend)) tests.push([`${target} with ${op} unlowered`, () => testTrap(c, op, backend, kind)]);
    }
  }
  return tests;
}

const files = fs.readdirSync(options.cases, { recursive: true }).sort()
  .filter(file => file.endsWith('.case.json') && new RegExp(options.match).test(file));
const work = fs.mkdtempSync(path.join(os.tmpdir(), 'tf2js-cases-'));
const runtimes = await Runtimes.start(work);
// Traps run apart, so that how one fails does not depend on what other cases left in wasm's heap.
const trapRuntimes = await Runtimes.start(work);
const tally = { passed: 0, failed: 0, skipped: 0 };
let nextFolder = 0;

for (const c of files.map(loadCase)) {
  for (const [title, test] of options.on.split(',').flatMap(target => testsOf(c, target))) {
    try {
      await test();
      tally.passed++;
    } catch (error) {
      const verdict = error instanceof Skip ? 'skipped' : 'failed';
      tally[verdict]++;
      console.log([verdict, c.name, title, error.message.replace(/\s+/g, ' ').slice(0, 500)].join('\t'));
    }
  }
}
await runtimes.stop();
await trapRuntimes.stop();
fs.rmSync(work, { recursive: true, force: true });
console.log(`${tally.passed} passed, ${tally.failed} failed, ${tally.skipped} skipped`);
process.exit(tally.failed > 0 || files.length === 0 ? 1 : 0);
