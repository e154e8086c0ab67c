// The GL executor from the command line. `make test-gl` holds it to the recorded cases.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { fromCase, writeTensor } from '../tfjs/tensors.mjs';
import { attempt, expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const CASES = 'testdata/cases/gl';
const NETWORK = `${CASES}/small-network.pb`;
const skip = !process.env.REQUIRE_GL && attempt(['run', NETWORK, '--executor=gl']).status === 4 && 'no GL here';

/** Converts a case, and gives the arguments that verify it on its own inputs. */
function verifying(t, name) {
  const folder = scratch(t);
  const model = `${CASES}/${name}.pb`;
  const feeds = Object.entries(readJson(CASES, `${name}.case.json`).inputs).map(([input, tensor]) => {
    const file = path.join(folder, `${input}.npy`);
    writeTensor(file, fromCase(tensor));
    return `--feed=${input}=${file}`;
  });
  tf2js('convert', model, path.join(folder, 'out'));
  return ['verify', model, path.join(folder, 'out'), ...feeds];
}

for (const [name, fault] of [
  ['attention-mask', /mask_value: the value -1e\+09 of this Const overflows/],
  ['tiny-epsilon', /epsilon: the value 1e-12 of this Const flushes to zero/],
  ['large-activation', /squares: the value \S+ of this Square overflows/],
]) {
  test(`gl16 names the node at fault in ${name}, which gl passes`, { skip }, t => {
    const args = verifying(t, name);
    assert.equal(tf2jsJson(...args, '--executor=gl').verified, true);
    expectExit(1, [...args, '--executor=gl16'], fault);
  });
}

test('gl16 passes a model whose values fit, with the error of half floats', { skip }, t => {
  const args = verifying(t, 'small-network');
  const half = tf2jsJson(...args, '--executor=gl16');
  assert.equal(half.verified, true);
  assert.ok(half.max_error > 1e-5, `${half.max_error} is too exact for half floats`);
  assert.ok(tf2jsJson(...args, '--executor=gl').max_error < 1e-5);
});

test('run names the renderer and counts the nodes', { skip }, () => {
  const report = tf2jsJson('run', NETWORK, '--executor=gl');
  assert.match(report.renderer, /\w/);
  assert.deepEqual([report.nodes_on_gl, report.nodes_on_cpu], [18, 0]);
});

test('a scalar runs on GL, and what does not is counted', { skip }, () => {
  const report = tf2jsJson('run', `${CASES}/three-places.pb`, '--executor=gl');
  assert.deepEqual([report.nodes_on_gl, report.shape_nodes, report.nodes_on_cpu], [1, 4, 1]);
  assert.deepEqual(report.ops_on_cpu, { Unique: 1 });
});

test('--gl-memory leaves the result as it is', { skip }, t => {
  const folder = scratch(t);
  const [, , , ...feeds] = verifying(t, 'small-network');
  const [roomy, cramped] = ['1G', '1'].map(limit => {
    const file = path.join(folder, `${limit}.npy`);
    tf2js('run', NETWORK, '--executor=gl', `--gl-memory=${limit}`, `--fetch=out0=${file}`, ...feeds);
    return fs.readFileSync(file);
  });
  assert.deepEqual(cramped, roomy);
});

test('without an EGL driver, GL exits 4 and names the packages, and the CPU works', t => {
  // The dispatching libEGL looks for drivers in this folder alone.
  const env = { ...process.env, __EGL_VENDOR_LIBRARY_DIRS: scratch(t) };
  const run = attempt(['run', NETWORK, '--executor=gl'], { env });
  assert.equal(run.status, 4, run.stderr);
  assert.match(run.stderr, /GL is not available[^]*libegl1/);
  assert.equal(attempt(['run', NETWORK], { env }).status, 0);
});
