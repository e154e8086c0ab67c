// What a Keras file holds is used, known to be harmless, or refused by name.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { convertedText, fileWith, recorded } from './recorded.mjs';
import { expectExit, scratch, tf2js } from './tool.mjs';

/** A copy of a recorded .h5 file in which the first `from` of its description has become `to`. */
function edited(t, name, from, to) {
  const bytes = fs.readFileSync(recorded(`keras/${name}`));
  const at = bytes.indexOf(from);
  assert.ok(at >= 0 && to.length <= from.length, from);
  bytes.write(to.padEnd(from.length), at);
  return fileWith(t, bytes, name);
}

const CONSTRAINT = '"kernel_constraint": null';

test('an unknown setting is refused by name, unless it is null or vouched for', t => {
  const name = 'classifier_keras2.h5', plain = convertedText(t, recorded(`keras/${name}`));
  const file = edited(t, name, CONSTRAINT, '"gain": 0');
  const refusal = /frozen_conv: Conv2D with the setting gain is not supported[^]*--allow-setting gain/;
  expectExit(3, ['convert', file, scratch(t)], refusal);
  expectExit(3, ['convert', file, scratch(t), '--allow-setting=head.gain'], refusal);
  for (const vouched of ['gain', 'frozen_conv.gain', 'base/frozen_conv.gain']) {
    assert.equal(convertedText(t, file, `--allow-setting=${vouched}`), plain);
  }
  assert.equal(convertedText(t, edited(t, name, CONSTRAINT, '"gain": null')), plain);
});

test('an unknown setting of a wrapped layer is refused', t => {
  const file = edited(t, 'frozen_parts_keras2.h5', CONSTRAINT, '"peepholes": true');
  expectExit(3, ['convert', file, scratch(t)], /bidirectional: SimpleRNN with the setting peepholes/);
});

test('an unknown argument is refused by name', t => {
  const file = edited(t, 'attention_calls_keras3.h5', '"use_causal_mask": true', '"use_cache": true');
  expectExit(3, ['convert', file, scratch(t)], /Attention with the argument use_cache[^]*--allow-setting use_cache/);
  tf2js('convert', file, scratch(t), '--allow-setting=use_cache');
});

for (const [file, message] of [
  ['own_swish.h5', /dense: Dense with a custom function named swish/],
  ['stray_weight.keras', /softmax: Softmax with the stored weight vars\/0/],
  ['subclass_with_weight.h5', /Classifier with the stored weight temperature:0/],
]) {
  test(`${file} is refused, and converts with the option that the refusal names`, t => {
    const model = `testdata/keras/${file}`;
    const { stderr } = expectExit(3, ['convert', model, scratch(t)], message);
    tf2js('convert', model, scratch(t), ...stderr.match(/(--allow-setting) (\S+)\.$/m).slice(1));
  });
}

test('a shared layer that could be either of two is refused', t => {
  expectExit(3, ['convert', 'testdata/keras/namesakes.keras', scratch(t)], /dense: several layers have this name/);
});

test('an .h5 file of a Model subclass converts, with a warning', t => {
  expectExit(0, ['convert', 'testdata/keras/subclass.h5', scratch(t)], /warning.*custom class Classifier[^]*overrides call/);
});

test("an activation that Keras 2 lacks is warned of as the user's own", t => {
  const file = edited(t, 'classifier_keras2.h5', '"hard_sigmoid"', '"hard_swish"');
  expectExit(0, ['convert', file, scratch(t)], /tuned_conv: warning.*hard_swish is a custom function/);
});

test('an integer dtype policy is refused where the layer computes floats', t => {
  const file = edited(t, 'classifier_keras3.h5', '"float32"}, "registered_name": null}, "max_value"', '"int32"}}, "max_value"');
  expectExit(3, ['convert', file, scratch(t)], /ReLU with the dtype int32/);
});

test('a layers model is refused for what only a graph model can do with its inputs', t => {
  expectExit(3, ['convert', 'testdata/keras/nested_squeeze.h5', scratch(t), '--to=layers'], /cannot cast or reshape/);
});

test('a layers model with a softmax too large for webgpu is warned of', t => {
  expectExit(0, ['convert', 'testdata/keras/class_map.h5', scratch(t), '--to=layers'], /warning.*65,535 rows on webgpu/);
});

test('uses that Keras gives another meaning than the plain one are refused', t => {
  expectExit(3, ['convert', 'testdata/keras/softmax_cell.keras', scratch(t)], /channels_first and a softmax/);
  expectExit(3, ['convert', 'testdata/keras/masked_pipeline.keras', scratch(t)], /Pipeline with another mask/);
  expectExit(3, ['convert', 'testdata/keras/masked_bytes.h5', scratch(t)], /masked uint8 values, whose sum overflows/);
  expectExit(3, ['convert', 'testdata/keras/scaled_booleans.h5', scratch(t)], /LayerScale of booleans/);
  expectExit(3, ['convert', 'testdata/keras/sloped_integers.h5', scratch(t)], /ReLU of integers, whose slope/);
  expectExit(3, ['convert', 'testdata/keras/quantized_integers.h5', scratch(t)], /Dense that quantizes integers/);
});
