// A graph whose only input is a PlaceholderWithDefault.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { Runtimes } from '../tfjs/runtimes.mjs';
import { writeGraph } from './graph_text.mjs';
import { scratch, tf2jsJson } from './tool.mjs';

test('the input is in the signature, and TF.js takes its default when nothing is fed', async t => {
  const root = scratch(t);
  const model = writeGraph(root, g => {
    const x = g.op('PlaceholderWithDefault', [g.constant([1, -2])], { name: 'x', shape: { text: 'shape { dim { size: 2 } }' } });
    g.op('Mul', [x, g.scalar(3)], { name: 'y' });
  });
  const report = tf2jsJson('convert', model, path.join(root, 'out'), '--require-verify');
  assert.deepEqual(report.inputs.map(({ name }) => name), ['x']);

  const runtimes = await Runtimes.start(root);
  t.after(() => runtimes.stop());
  const predict = async feeds => [...(await runtimes.predict('out', { backend: 'cpu', feeds, fetches: ['y'], runs: 2 })).outputs[0].values];
  assert.deepEqual(await predict({}), [3, -6]);
  assert.deepEqual(await predict({ x: { dtype: 'float32', shape: [2], values: [5, 7] } }), [15, 21]);
});
