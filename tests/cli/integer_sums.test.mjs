// webgl and webgpu add integers up in float32.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { dtype, writeGraph } from './graph_text.mjs';
import { scratch, tf2js } from './tool.mjs';

const pixels = (g, x) => x;
const products = (g, x) => g.op('Mul', [x, x]);
const matches = (g, x) => g.op('Cast', [g.op('Greater', [x, g.ints([1], [])])], { DstT: dtype('DT_INT32') });

for (const [terms, side, isWarned] of [[pixels, 64, false], [pixels, 256, true], [products, 8, false], [products, 64, true], [matches, 256, false]]) {
  test(`a sum of ${side}x${side} ${terms.name} ${isWarned ? 'is' : 'is not'} warned of`, t => {
    const root = scratch(t);
    const model = writeGraph(root, g => g.op('Sum', [terms(g, g.input('x', [-1, side, side, 3], 'DT_INT32')), g.ints([1, 2])]));
    const { stderr } = tf2js('convert', model, path.join(root, 'out'));
    assert.equal(/webgl.*sum above 2\^24/.test(stderr), isWarned, stderr);
  });
}
