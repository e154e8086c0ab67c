// How convert finds the outputs of a training graph without --outputs.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { dtype, writeGraph } from './graph_text.mjs';
import { expectExit, scratch, tf2jsJson } from './tool.mjs';

const outIn = t => path.join(scratch(t), 'out');
const names = tensors => tensors.map(({ name }) => name);

/** A layer, then `rest`, in a graph that has an optimizer. */
const trainingGraph = rest => g => {
  const hidden = g.op('MatMul', [g.input('x', [-1, 4]), g.constant([1, -1, 2], [4, 2])]);
  const squares = g.op('SquaredDifference', [rest(g, hidden), g.input('y_true', [-1, 2])]);
  const cost = g.op('RealDiv', [g.op('Sum', [squares, g.ints([0, 1])]), g.scalar(2)]);
  g.op('ApplyGradientDescent', [cost]);
  g.op('Identity', [g.op('Placeholder', [], { dtype: dtype('DT_BOOL') })], { name: 'cond/pred_id' });
};

test('outputs that only a loss consumes are found where one stands out, else ranked', t => {
  const clear = trainingGraph((g, hidden) => g.op('Identity', [g.op('Tanh', [hidden])], { name: 'prediction' }));
  assert.deepEqual(names(tf2jsJson('convert', writeGraph(scratch(t), clear), outIn(t)).outputs), ['prediction']);
  const unclear = writeGraph(scratch(t), trainingGraph((g, hidden) => {
    g.op('SoftmaxCrossEntropyWithLogits', [g.op('Relu', [hidden], { name: 'Relu' }), 'y_true']);
    return g.op('Tanh', [hidden], { name: 'Tanh' });
  }));
  expectExit(2, ['convert', unclear, outIn(t)], /not clear[^]*likeliest come first:\n +Tanh/);
  assert.equal(tf2jsJson('inspect', unclear).output_candidates[0], 'Tanh');
});

const chosenOutputs = (t, model) => names(tf2jsJson('convert', model, outIn(t)).outputs);

test('what the loss compares with the labels is the output, without the steps of the loss', t => {
  const model = trainingGraph((g, hidden) => {
    const shifted = g.op('AddV2', [g.op('Relu', [hidden], { name: 'Relu' }), g.scalar(0.01)], { name: 'add' });
    return g.op('Log', [shifted], { name: 'Log' });
  });
  assert.deepEqual(chosenOutputs(t, writeGraph(scratch(t), model)), ['Relu']);
  assert.deepEqual(chosenOutputs(t, 'testdata/cases/recipes/averages_in_a_branch/model.meta'), ['Tanh']);
});

test('the logits of the loss do not win over probabilities that are computed apart', t => {
  const model = trainingGraph((g, hidden) => {
    const softmax = g.op('Softmax', [g.op('Relu', [hidden], { name: 'Relu' })], { name: 'Softmax' });
    g.op('HistogramSummary', [softmax]);
    return g.op('Reshape', [hidden, g.ints([-1, 2])], { name: 'flat/logits' });
  });
  expectExit(2, ['convert', writeGraph(scratch(t), model), outIn(t)], /not clear[^]*Softmax/);
});

test('a copy of the network that no optimizer updates is not the output', t => {
  const model = writeGraph(scratch(t), g => {
    const weights = g.constant([1, -1, 2], [4, 2]);
    const online = g.op('MatMul', [g.input('x', [-1, 4]), weights], { name: 'online/MatMul' });
    g.op('MatMul', [g.input('next', [-1, 4]), g.constant([2, 1], [4, 2])], { name: 'copy/MatMul' });
    g.op('ApplyGradientDescent', [weights, g.op('SquaredDifference', [online, g.input('y_true', [-1, 2])])]);
  });
  assert.deepEqual(chosenOutputs(t, model), ['online/MatMul']);
});

test('the output behind a TF1 loop is found', t => {
  assert.deepEqual(names(tf2jsJson('convert', 'testdata/cases/training/dropout-in-a-loop-v1.pb', outIn(t)).outputs), ['out0']);
});
