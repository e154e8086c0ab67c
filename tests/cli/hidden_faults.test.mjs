// Faults that a plain comparison of the outputs would miss or forgive, and right models that it
// must go on passing. Each builder makes the source, and with `wrong` the model that is converted.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { dtype, writeGraph } from './graph_text.mjs';
import { attempt, expectExit, scratch, tf2js, tf2jsJson } from './tool.mjs';

const FLOAT = dtype('DT_FLOAT');
const weights = (g, wrong, shape) => g.constant([0.5, -0.8, 0.3, wrong ? -0.6 : 0.9], shape);
const dense = (g, x, w, bias, name) => g.op('BiasAdd', [g.op('MatMul', [x, w]), g.constant(bias)], { name });
const pairOf = g => g.input('x', [-1, 2]);
const cast = (g, x, to) => g.op('Cast', [x], { DstT: dtype(to) });
const noise = g => g.op('RandomUniform', [g.ints([2])], { dtype: FLOAT });

/** Gives the arguments that verify the wrong model's conversion against the right source. */
function mismatched(t, build, ...options) {
  const out = path.join(scratch(t), 'out');
  tf2js('convert', writeGraph(scratch(t), g => build(g, true)), out, '--no-verify', ...options);
  return ['verify', writeGraph(scratch(t), g => build(g, false)), out, ...options];
}

const convert = (t, build, ...options) => tf2jsJson('convert', writeGraph(scratch(t), g => build(g, false)), path.join(scratch(t), 'out'), ...options);

const FAULTS = {
  'behind an ArgMax': [/scores: this node/, (g, wrong) => {
    const x = pairOf(g);
    const best = g.op('ArgMax', [dense(g, x, weights(g, wrong, [2, 2]), [50, 0], 'scores'), g.ints([1], [])]);
    g.op('AddV2', [g.op('Reshape', [cast(g, best, 'DT_FLOAT'), g.ints([-1, 1])]), x]);
  }],
  'behind a dead ReLU': [/dead: given the same values/, (g, wrong) => {
    const x = pairOf(g);
    g.op('AddV2', [g.op('Relu', [dense(g, x, weights(g, wrong, [2, 2]), [-30, -30], 'a')], { name: 'dead' }), x]);
  }],
  'at a clamp that the inputs do not reach': [/clamp: given the same values/, (g, wrong) => {
    g.op(wrong ? 'Relu6' : 'Relu', [g.op('Sin', [g.input('x', [-1, 16])])], { name: 'clamp' });
  }],
  'in an epsilon among rewritten nodes': [/epsilon: the weight does not match/, (g, wrong) => {
    const value = { text: `tensor { dtype: DT_FLOAT float_val: ${wrong ? -1e-20 : 1e-20} }` };
    const epsilon = g.op('Const', [], { name: 'epsilon', dtype: FLOAT, value });
    g.op('Log', [g.op('Add', [g.op('Exp', [g.op('Sin', [pairOf(g)])]), epsilon])]);
  }],
  'in the sign with which an epsilon is added': [/given the same values/, (g, wrong) => {
    g.op('Log', [g.op(wrong ? 'Sub' : 'AddV2', [g.op('Square', [pairOf(g)]), g.scalar(1e-20)], { name: wrong ? 'a' : 'b' })], { name: 'y' });
  }],
  'in one row of a large table': [/table: the weight does not match/, (g, wrong) => {
    const value = { text: `tensor { dtype: DT_FLOAT tensor_shape { dim { size: 9000 } } float_val: [${
      Array.from({ length: 9000 }, (_, i) => (wrong && i === 4321 ? 0 : i))}] }` };
    g.op('GatherV2', [g.op('Const', [], { name: 'table', dtype: FLOAT, value }), g.input('ids', [-1, 3], 'DT_INT32'), g.ints([0], [])]);
  }],
  ...Object.fromEntries([0, 1].map(side => [`in branch ${side} of a condition`, [/diverges is b|b: given the same/, (g, wrong) => {
    const flagged = g.op('Switch', [pairOf(g), g.input('flag', [], 'DT_BOOL')]);
    g.op('Merge', [g.op('Sin', [`${flagged}:${1 - side}`]), dense(g, `${flagged}:${side}`, weights(g, wrong, [2, 2]), [1, 2], 'b')], { name: 'y' });
  }, '--outputs=y']])),
  'behind an attention mask': [/diverges is scores/, (g, wrong) => {
    const hidden = g.op('Sub', [g.scalar(1), cast(g, g.input('keep', [-1, 2], 'DT_INT32'), 'DT_FLOAT')]);
    const scores = g.op('MatMul', [pairOf(g), weights(g, wrong, [2, 2])], { name: 'scores' });
    g.op('Softmax', [g.op('AddV2', [scores, g.op('Mul', [hidden, g.scalar(-1e9)])])]);
  }],
  'beside a bias of -1e9': [/diverges is a/, (g, wrong) => {
    g.op('Softmax', [dense(g, pairOf(g), g.constant([1, 0.5, -0.8, 1, 0.3, wrong ? -0.6 : 0.9], [2, 3]), [-1e9, 0, 0], 'a')]);
  }],
  'beside a huge column of the same output': [/diverges is y/, (g, wrong) => {
    dense(g, pairOf(g), g.constant([0.5, -0.8, 0.3, wrong ? 0.85 : 0.9], [2, 2]), [250000, 0], 'y');
  }],
  'that is small in each of many nodes': [/errors add up/, (g, wrong) => {
    let x = pairOf(g);
    for (let i = 0; i < 50; i++) x = g.op('Abs', [g.op('Mul', [x, g.constant(wrong ? [1.0011, 0.9991] : [1.001, 0.999])])]);
  }],
  'that is small until it is magnified': [/errors add up/, (g, wrong) => {
    const x = g.op('Abs', [pairOf(g)]);
    g.op('Sub', [g.op('Abs', [g.op('Mul', [x, g.scalar(wrong ? 1.0011 : 1.001)])]), x]);
  }],
  'in an output beside a random one': [/y: the output does not match/, (g, wrong) => {
    const x = pairOf(g);
    dense(g, x, weights(g, wrong, [2, 2]), [1, 2], 'y');
    g.op('AddV2', [x, wrong ? g.op('AddV2', [noise(g), noise(g)]) : noise(g)], { name: 'z' });
  }, '--outputs=z,y'],
  'in what feeds a random output': [/mean: this node/, (g, wrong) => {
    g.op('Mul', [dense(g, pairOf(g), weights(g, wrong, [2, 2]), [1, 2], 'mean'), noise(g)]);
  }],
  'in an output beside one in half floats': [/y: the output does not match/, (g, wrong) => {
    const x = pairOf(g);
    g.op('Mul', [x, g.scalar(wrong ? 1.505 : 1.5)], { name: 'y' });
    g.op('Square', [cast(g, x, 'DT_HALF')], { name: 'z' });
  }, '--outputs=z,y'],
};

for (const [where, [message, build, ...options]] of Object.entries(FAULTS)) {
  test(`verify finds a fault ${where}`, t => {
    assert.ok(convert(t, build, ...options).verified);
    expectExit(1, mismatched(t, build, ...options), message);
  });
}

test('nodes that only share a name are no fault', t => {
  const moved = (g, folded) => {
    const product = g.op('MatMul', [pairOf(g), g.constant([1, -2, 3, 4].map(w => (folded ? 2 * w : w)), [2, 2])], { name: 'product' });
    g.op('Sin', [g.op('Mul', [g.op('Abs', [product], { name: 'size' }), g.scalar(folded ? 1.5 : 3)], { name: 'scaled' })], { name: 'y' });
  };
  expectExit(0, mismatched(t, moved));
});

test('rounding that a near tie magnifies is a warning, and a huge effect of it is no agreement', t => {
  // Conversion folds the scale into the weights, which then round otherwise.
  const build = step => g => {
    const x = g.input('x', [10000, 2]);
    const scaled = g.op('Mul', [g.op('MatMul', [x, weights(g, false, [2, 2])]), g.scalar(12345.67)]);
    g.op('AddV2', [g.op('Mul', [g.op('Sin', [g.op('Floor', [scaled])]), g.scalar(step)]), x]);
  };
  const slight = convert(t, build(0.01));
  assert.ok(slight.verified);
  assert.match(slight.diagnostics[0].message, /magnifies rounding/);
  assert.match(convert(t, build(10)).not_verified_because, /magnifies rounding/);
});

test('an output that no input changes is not verified, whatever the batch', t => {
  for (const batch of [-1, 1]) {
    const report = convert(t, g => {
      const dead = g.op('Relu', [dense(g, g.input('x', [batch, 2]), weights(g, false, [2, 2]), [-1e6, -1e6], 'a')]);
      dense(g, dead, weights(g, false, [2, 2]), [0.2, 0.7], 'y');
    });
    assert.match(report.not_verified_because, /y is constant/);
  }
});

test('the summary counts the weights that were tested, and names the rest', t => {
  const build = bias => g => {
    const x = pairOf(g);
    const w = g.op('Const', [], { name: 'kernel', dtype: FLOAT, value: { text: 'tensor { dtype: DT_FLOAT tensor_shape { dim { size: 2 } dim { size: 2 } } float_val: [1, -2, 3, 4] }' } });
    g.op('AddV2', [g.op('Relu', [dense(g, x, w, [bias, bias + 1], 'a')]), x]);
  };
  assert.deepEqual(convert(t, build(-30)).coverage, { weights: 2, tested: 2, untested: [] });
  const { coverage, verified } = convert(t, build(-1e7));
  assert.ok(verified && coverage.tested === 0 && coverage.untested.includes('kernel'));
  const run = attempt(['convert', writeGraph(scratch(t), build(-1e7)), path.join(scratch(t), 'out')]);
  assert.match(run.stdout, /^Tested +0 of 2 weights; not kernel/m);
});

test('a node that was merged with its duplicate is not probed as if the two could differ', t => {
  const report = convert(t, g => {
    const x = pairOf(g);
    g.op('ConcatV2', [g.op('Sin', [x]), g.op('Sin', [x]), x, g.ints([1], [])], { N: 3 });
  });
  assert.equal(report.verified, true);
});

test('an output that only some inputs change is verified', t => {
  for (const build of [
    g => g.op('Where', [g.input('x', [6])]),
    g => g.op('Greater', [g.input('x', [6]), g.constant([-1], [])]),
  ]) assert.equal(convert(t, build).verified, true);
});
