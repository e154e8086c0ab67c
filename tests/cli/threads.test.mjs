// Gives every part that uses threads enough work to share. `make test-threads` adds ThreadSanitizer.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { dtype, float, writeGraph } from './graph_text.mjs';
import { editModel, randomWeights, snapshot, writeRandomGraph } from './models.mjs';
import { scratch, tf2js, tf2jsJson } from './tool.mjs';

/** `run` fills a folder, which must come out the same on one thread and on four. */
function assertSameOnAnyThreads(t, run) {
  const [one, four] = ['--threads=1', '--threads=4'].map(threads => {
    const folder = scratch(t);
    run(folder, threads);
    return snapshot(folder);
  });
  assert.notDeepEqual(one, {});
  assert.deepEqual(four, one);
}

const SIDE = 64, CHANNELS = 24;
const SAME = { strides: [1, 1, 1, 1], padding: 'SAME' };

/** One node for each kernel that calls parallel_for, and for each way in which products are shared. */
function parallelKernels(g) {
  const weights = (...shape) => g.constant(randomWeights(shape.reduce((a, b) => a * b), 1), shape);
  const x = g.op('Sin', [g.op('Mul', [weights(2, SIDE, 1, CHANNELS), weights(SIDE, 1)])]);
  const reshaped = (...shape) => g.op('Reshape', [x, g.ints(shape)]);
  const last = g.ints([-1], []), size = g.ints([80, 80]), bias = weights(CHANNELS), rows = reshaped(-1, 256);
  const spectrum = g.op('RFFT', [rows, g.ints([256])]), integers = g.op('Cast', [rows], { DstT: dtype('DT_INT32') });
  return [
    g.op('Conv2D', [x, weights(3, 3, CHANNELS, 20)], SAME),
    g.op('_FusedConv2D', [x, weights(1, 1, CHANNELS, CHANNELS), bias], { ...SAME, num_args: 1, fused_ops: { text: 'list { s: ["BiasAdd", "Elu"] }' } }),
    g.op('DepthwiseConv2dNative', [x, weights(3, 3, CHANNELS, 1)], SAME),
    g.op('Conv2DBackpropInput', [g.ints([2, SIDE, SIDE, 4]), weights(2, 2, 4, CHANNELS), x], SAME),
    g.op('MatMul', [weights(2, 48), reshaped(48, -1)]),
    g.op('MatMul', [weights(2, 48), reshaped(-1, 48)], { transpose_b: true }),
    g.op('MatMul', [integers, g.ints([1, 2, 3], [256, 2])]),
    g.op('BatchMatMulV2', [x, x], { adj_y: true }),
    g.op('MaxPool', [x], { ...SAME, ksize: [1, 3, 3, 1] }),
    g.op('FusedBatchNormV3', [x, bias, bias, bias, bias], { is_training: false }),
    g.op('LRN', [x], { beta: float(0.75) }),
    g.op('Softmax', [x]),
    g.op('Mul', [g.op('Tanh', [x]), bias]),
    g.op('Sum', [x, last]),
    g.op('Max', [x, g.ints([1])]),
    g.op('Prod', [x, last]),
    g.op('ArgMax', [x, last]),
    g.op('TopKV2', [x, g.ints([3], [])]),
    g.op('Transpose', [x, g.ints([0, 3, 1, 2])]),
    g.op('GatherV2', [x, g.ints([5, 1, 7], [CHANNELS]), last]),
    g.op('ResizeBilinear', [x, size]),
    g.op('ResizeNearestNeighbor', [x, size]),
    g.op('CropAndResize', [x, g.constant([0.1, 0.2, 0.8, 0.9], [1, 4]), g.ints([1]), size]),
    g.op('ComplexAbs', [spectrum]),
    g.op('AudioSpectrogram', [reshaped(-1, 2)], { window_size: 256, stride: 256 }),
  ];
}

test('kernels', t => {
  let results;
  const model = writeGraph(scratch(t), g => { results = parallelKernels(g); });
  assertSameOnAnyThreads(t, (folder, threads) =>
    tf2js('run', model, threads, '--repeat=1', ...results.map(name => `--fetch=${name}=${path.join(folder, name)}.npy`)));
});

test('writing, publishing over the same shards, check and diff', t => {
  const model = writeRandomGraph(path.join(scratch(t), 'model.pb'), [90_000, 50_000, 70_000, 10]);
  for (const shards of ['--shards=stable', '--shards=fixed']) {
    assertSameOnAnyThreads(t, (folder, threads) => {
      for (let i = 0; i < 2; i++) tf2js('convert', model, folder, threads, shards, '--shard-size=40K', '--gzip');
      tf2js('check', folder, threads);
      // Without the record, diff has to hash the shards.
      editModel(folder, json => delete json.tf2js);
      assert.equal(tf2jsJson('diff', folder, folder, threads).download_bytes, 0);
    });
  }
});

test('samples that are decoded ahead, and cached in memory and on disk', t => {
  assertSameOnAnyThreads(t, (folder, threads) => tf2js('convert', 'testdata/demo/shapes.pb', folder, threads,
    '--data=testdata/demo/images', '--samples=24', '--batch=2', '--data-cache=40K', '--max-error=0.01'));
});

test('samples from compressed records', t => {
  const model = writeGraph(scratch(t), g => g.op('Neg', [g.input('x', [-1, 2, 3])], { name: 'y' }));
  assertSameOnAnyThreads(t, (folder, threads) =>
    tf2js('run', model, threads, '--data=testdata/samples/numbers-*', '--batch=1', `--fetch=y=${folder}/y.npy`));
});
