// Keras models that were exported in training mode, or that sample.
import assert from 'node:assert/strict';
import test from 'node:test';
import { recorded } from './recorded.mjs';
import { expectExit, readJson, scratch, tf2js } from './tool.mjs';

const opsOf = folder => new Set(readJson(folder, 'model.json').modelTopology.node.map(node => node.op));

test('every layer that is removed is named, and a guess is called one', t => {
  const { stderr } = tf2js('convert', recorded('training/keras3_augmentation'), scratch(t));
  assert.match(stderr, /as with training=False: random_flip\w*, random_crop/);
  assert.match(stderr, /lighting\w*: warning: .*taken for augmentation/);
  assert.match(stderr, /batch normalization .* moving averages/);
});

test('with the pass disabled, augmentation stays random', t => {
  const out = scratch(t);
  tf2js('convert', recorded('training/draws_after_augmentation'), out, '--disable-pass=strip-training-layers');
  assert.ok(opsOf(out).has('RandomUniform') && opsOf(out).has('RandomStandardNormal'));
});

test('what cannot be told from training is refused, with a way to export it', t => {
  const remedy = /[^]*training=False\)\n *model\.export/.source;
  expectExit(3, ['convert', recorded('training/crop_before_fixed_size'), scratch(t)], new RegExp(`random_crop${remedy}`));
  expectExit(3, ['convert', recorded('training/draws_after_augmentation'), scratch(t)], new RegExp(`lambda${remedy}`));
});

test('sampling becomes random ops, with no state left to feed', t => {
  const out = scratch(t);
  tf2js('convert', recorded('training/keras3_sampling'), out);
  assert.deepEqual(Object.keys(readJson(out, 'model.json').signature.inputs), ['x']);
  for (const op of ['RandomUniform', 'RandomStandardNormal', 'TruncatedNormal']) assert.ok(opsOf(out).has(op), op);
});
