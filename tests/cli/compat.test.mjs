// The command line of tensorflowjs_converter.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { convertedText, copyOf, fileWith, recorded } from './recorded.mjs';
import { expectExit, program, readJson, scratch, tf2js } from './tool.mjs';

const SAVED = recorded('formats/signatures');
const FROZEN = recorded('formats/text_graph.pb');
const LARGER = recorded('formats/sliced_shards');

function compatText(t, model, flags) {
  const out = scratch(t);
  tf2js(...flags, model, out);
  return fs.readFileSync(path.join(out, 'model.json'), 'utf8');
}

// Each old spelling must write what the new one does.
const equivalents = [
  [SAVED, '', ''],
  [SAVED, '--input_format tf_saved_model --output_format=tfjs_graph_model --saved_model_tags=serve', ''],
  [SAVED, '--signature_name multiples', '--signature=multiples'],
  [SAVED, '--signature_n=multiples --threads 1', '--signature=multiples'],
  [SAVED, '--metadata= --strip_debug_ops=True --control_flow_v2 True --experiments=False --skip_op_check', ''],
  [SAVED, '--use_structured_outputs_names=True', '--named-results'],
  [SAVED, '--split_weights_by_layer', '--split-by-layer'],
  [recorded('formats/tf1_tags'), '--saved_model_tags=serve,gpu', '--tags=gpu,serve'],
  [recorded('formats/hub_module'), '--input_format=tf_hub --saved_model_tags=serve', ''],
  [FROZEN, '--input_format=tf_frozen_model --output_node_names=label,y:0 --saved_model_tags=serve', '--outputs=label,y'],
  [LARGER, '--weight_shard_size_bytes=300', '--shard-size=300'],
  [LARGER, '--quantize_float16', '--quantize=float16'],
  [LARGER, '--quantize_uint8 * --skip_op_check', '--quantize=uint8:*'],
  [LARGER, '--quantize_uint16=Var*', '--quantize=uint16:Var*'],
  [LARGER, '--quantization_bytes 1', '--quantize=uint8'],
  [LARGER, '--quantization_bytes=2', '--quantize=uint16'],
];
const words = line => line.split(' ').filter(Boolean);

for (const [model, old, current] of equivalents) {
  test(`"${old}" is "${current}"`, t => {
    assert.equal(compatText(t, model, words(old)), convertedText(t, model, '--shards=fixed', ...words(current)));
  });
}

test('through a link, with spaces in paths, it verifies and writes the usual file names', t => {
  const link = path.join(scratch(t), 'tensorflowjs_converter'), out = path.join(scratch(t), 'web model');
  fs.symlinkSync(program, link);
  const run = (...args) => spawnSync(link, args, { encoding: 'utf8' });
  assert.match(run(copyOf(t, 'formats/sliced_shards', 'my model'), out, '--weight_shard_size_bytes', '300').stdout, /Verified/);
  assert.deepEqual(readJson(out, 'model.json').weightsManifest[0].paths, [1, 2, 3].map(k => `group1-shard${k}of3.bin`));
  assert.match(run('-v').stdout, /^tf2js \d/);
  assert.equal(run().status, 2);
});

test('--metadata attaches JSON files', t => {
  const flag = `--metadata=a:${fileWith(t, '[1]', 'a.json')},b:${fileWith(t, '{"c":2}', 'b.json')}`;
  const { a, b } = JSON.parse(compatText(t, SAVED, [flag])).userDefinedMetadata;
  assert.deepEqual([a, b], [[1], { c: 2 }]);
});

const remarks = [
  [0, '--output_node_names=y', /--output_node_names: warning/],
  [0, '--strip_debug_ops=False', /--strip_debug_ops: warning/],
  [0, '--use_structured_outputs_names=False', /--use_structured_outputs_names: warning/],
  [0, '--quantize_uint8=', /--quantize_uint8: warning/],
  [2, '--input_format=onnx', /no --input_format=onnx/],
  [2, '--output_format=tfjs_layers_model', /tf_saved_model to --output_format=tfjs_layers_model/],
  [2, '--input_format=keras_saved_model', /keras_saved_model to --output_format=tfjs_layers_model/],
  [2, '--input_format=tfjs_layers_model', /to --output_format=keras/],
  [2, '--input_format=keras --signature_name=x', /--signature_name does not apply/],
  [2, '--quantization_bytes=1 --quantize_float16', /cannot be used with --quantize_float16/],
  [2, '--quantization_bytes=4', /takes 1 or 2/],
  [2, '--weight_shard_size_bytes=0', /positive whole number/],
  [2, '--metadata=labels.json', /KEY:FILE/],
  [2, '--skip_op_check=True', /takes no value/],
  [2, '--input_fromat=keras', /Did you mean --input_format/],
  [2, '--output_=x', /no option --output_/],
];

for (const [status, flags, remark] of remarks) {
  test(`${flags} is ${status ? 'refused' : 'warned of'} by name`, t => {
    expectExit(status, [...words(flags), SAVED, scratch(t)], remark);
  });
}
