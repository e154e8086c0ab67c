// --optimize-for, and what the reports say of speed and of the download. testdata/cases/tuning has the forms.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { Runtimes } from '../tfjs/runtimes.mjs';
import { writeGraph } from './graph_text.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const opsIn = out => readJson(out, 'model.json').modelTopology.node.map(node => node.op);

test('a form that would slow another back end needs --optimize-for', t => {
  const out = path.join(scratch(t), 'out');
  const keeps = (name, op, ...args) => {
    tf2js('convert', `testdata/cases/tuning/${name}.pb`, out, '--outputs=out0', ...args);
    return opsIn(out).includes(op);
  };
  assert.deepEqual([[], ['--optimize-for=gpu'], ['--optimize-for=wasm']].map(args => keeps('transposed-3-by-2', 'Conv2DBackpropInput', ...args)), [true, true, false]);
  assert.deepEqual([[], ['--optimize-for=gpu']].map(args => keeps('long-lstm', 'Tanh', ...args)), [false, true]);
  assert.ok(keeps('transposed-3-by-2', 'Conv2DBackpropInput', '--optimize-for=wasm', '--disable-pass=tune'));
  expectExit(2, ['convert', 'testdata/demo/shapes.pb', out, '--optimize-for=tpu'], /wasm\|gpu/);
});

test('an id beyond an embedding still throws on wasm', async t => {
  const folder = scratch(t), runtimes = await Runtimes.start(folder);
  t.after(() => runtimes.stop());
  const model = writeGraph(folder, g => g.op('GatherV2', [g.constant([1, 2, 3], [10, 512]), g.input('ids', [16], 'DT_INT32'), g.ints([0], [])]));
  tf2js('convert', model, path.join(folder, 'out'), '--optimize-for=wasm');
  assert.ok(opsIn(path.join(folder, 'out')).includes('GatherNd'));
  const feeds = { ids: { dtype: 'int32', shape: [16], values: Array(16).fill(10) } };
  await assert.rejects(runtimes.predict('out', { backend: 'wasm', feeds }), /not in \[0, 9\]/);
});

test('inspect counts FLOPs through reshapes that hide the batch, and names the costliest layer', t => {
  const model = writeGraph(scratch(t), g => {
    const conv = g.op('Conv2D', [g.input('x', [-1, 20, 20, 3]), g.constant([1, 2], [3, 3, 3, 8])], { strides: [1, 2, 2, 1], padding: 'SAME' });
    g.op('MatMul', [g.op('Reshape', [conv, g.ints([-1, 8])]), g.constant([1, 2], [8, 500])], { name: 'head' });
  });
  const report = tf2jsJson('inspect', model);
  assert.equal(report.flops, 2 * 100 * (27 * 8 + 8 * 500));
  assert.deepEqual([report.costliest[0].name, report.costliest[0].flops], ['head', 2 * 100 * 8 * 500]);
  assert.match(tf2js('inspect', model).stdout, /^Computes +843 kFLOPs[^]*^Bundle +"kernels": \["BatchMatMul", "Cast", "Conv2D", "Identity", "Reshape"\]/m);
});

test('gzip_bytes is within 3% of gzip, for noise, for few levels and for zeros among them', t => {
  const folder = scratch(t), out = path.join(folder, 'out');
  const noise = Array.from({ length: 150_000 }, (_, i) => (Math.sin(i * i) + Math.sin(3 * i * i) + Math.sin(7 * i * i)) / 9);
  const weights = [noise, noise.map(value => Math.round(value * 50) / 50), noise.map((value, i) => (i % 50_000 < 20_000 ? 0 : value))];
  for (const values of weights) {
    const model = writeGraph(folder, g => g.op('MatMul', [g.input('x', [1, 300]), g.constant(values, [300, 500])]));
    for (const args of [[], ['--quantize=float16'], ['--quantize=uint8'], ['--shard-size=40K']]) {
      const report = tf2jsJson('convert', model, out, '--no-verify', ...args);
      const real = fs.readdirSync(out).reduce((sum, name) => sum + execFileSync('gzip', ['-nc', path.join(out, name)]).length, 0);
      assert.ok(Math.abs(report.gzip_bytes / real - 1) < 0.03, `${args}: ${report.gzip_bytes} against ${real}`);
    }
  }
});
