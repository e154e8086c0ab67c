// Variables that inference writes.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { fromCase, mismatch, readTensor, writeTensor } from '../tfjs/tensors.mjs';
import { fileWith, recorded } from './recorded.mjs';
import { expectExit, readJson, scratch, tf2js } from './tool.mjs';

test('a stateful model is refused with both choices', t => {
  expectExit(3, ['convert', recorded('graph/stateful_lstm'), scratch(t)], /stateful[^]*--state reset[^]*--state io/);
});

test('a training signature is refused with the other signatures', t => {
  const args = ['convert', recorded('graph/trains'), scratch(t), '--signature=train', '--state=reset'];
  expectExit(3, args, /--signature: predict\n[^]*ResourceApplyGradientDescent updates the variable w/);
});

for (const name of ['updates', 'writes_in_control_flow', 'tf1_state', 'stateful_lstm']) {
  test(`${name}: with --state io, feeding the state back gives TensorFlow's second call`, t => {
    const model = recorded(`graph/${name}`), folder = scratch(t), out = path.join(folder, 'out');
    const first = readJson(`${model}.case.json`), second = readJson(`${model}.second.json`);
    const file = key => path.join(folder, `${encodeURIComponent(key)}.npy`);

    assert.match(tf2js('convert', model, out, '--state=io').stdout, /Verified/);
    const states = Object.keys(readJson(out, 'model.json').signature.inputs).filter(key => key !== 'x');
    writeTensor(file('x'), fromCase(first.inputs.x));
    tf2js('run', model, ...states.map(key => `--fetch=${key}=${file(key)}`));
    for (const wanted of [first.outputs, second]) {
      tf2js('run', out, ...['x', ...states].map(key => `--feed=${key}=${file(key)}`),
        ...states.map(key => `--fetch=${key}_next=${file(key)}`), ...Object.keys(wanted).map(key => `--fetch=${key}=${file(key)}`));
      for (const [key, tensor] of Object.entries(wanted)) assert.ifError(mismatch(readTensor(file(key)), fromCase(tensor), 2e-4));
    }
  });
}

const FLOAT = 'attr { key: "dtype" value { type: DT_FLOAT } }';

for (const [update, read] of [['AssignSub', 'Identity'], ['AssignSubVariableOp', 'ReadVariableOp']]) {
  test(`a frozen graph may still hold ${update} of what is now a constant`, t => {
    const model = fileWith(t, `
      node { name: "x" op: "Placeholder" ${FLOAT} attr { key: "shape" value { shape { dim { size: 2 } } } } }
      node { name: "mean" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 3 } } } }
      node { name: "read" op: "${read}" input: "mean" ${FLOAT} }
      node { name: "update" op: "${update}" input: ["mean", "x"] }
      node { name: "y" op: "Sub" input: ["x", "read", "^update"] }`);
    const out = scratch(t);
    assert.match(tf2js('convert', model, out, '--outputs=y').stdout, /Verified/);
    assert.doesNotMatch(JSON.stringify(readJson(out, 'model.json').modelTopology), /Assign|Variable/);
  });
}
