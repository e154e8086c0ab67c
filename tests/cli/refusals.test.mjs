// A refusal names the user's own op once, with the real obstacle.
import assert from 'node:assert/strict';
import test from 'node:test';
import { GraphText } from './graph_text.mjs';
import { fileWith } from './recorded.mjs';
import { expectExit, scratch, tf2js } from './tool.mjs';

/** Returns the lines that each start an error. */
function errorsOf(t, model, pattern, ...options) {
  const { stderr } = expectExit(3, ['convert', model, scratch(t), ...options], pattern);
  return stderr.split('\n').filter(line => line.startsWith('tf2js: ') && !/warning: |stopped by/.test(line));
}

test('an operand that must be constant is named, and the advice converts the model', t => {
  const g = new GraphText();
  g.op('Roll', [g.input('x', [2, 3]), g.ints([1]), g.input('along', [1], 'DT_INT32')], { name: 'y' });
  const model = fileWith(t, String(g));
  assert.equal(errorsOf(t, model, /y: Roll cannot run: `axis` is not constant\n.*--set along=VALUE/).length, 1);
  assert.match(tf2js('convert', model, scratch(t), '--set=along=1').stdout, /Verified/);
});

test('a seed that is fed is one obstacle, not one for each of its ops', t => {
  const g = new GraphText(), key = g.op('StatelessRandomGetKeyCounter', [g.input('s', [2], 'DT_INT32')]);
  g.op('StatelessRandomNormalV2', [g.ints([3]), key, `${key}:1`, g.ints([1], [])], { name: 'y' });
  assert.equal(errorsOf(t, fileWith(t, String(g)), /`seed` is not constant\n.*--set s=VALUE/, '--outputs=y').length, 1);
});

test('a JAX export is pointed to the Keras file, and the ops after it are not blamed', t => {
  const g = new GraphText();
  g.op('Erfc', [g.op('XlaCallModule', [g.input('x', [3])])], { name: 'y' });
  assert.equal(errorsOf(t, fileWith(t, String(g)), /XlaCallModule .* JAX[^]*\.keras file/, '--outputs=y').length, 1);
});

test('an unknown op with several outputs is named once, and never written with made-up ones', t => {
  const g = new GraphText();
  g.op('f', [g.input('x', [3])], { name: 'y' });
  const model = fileWith(t, `${g}library { function {
    signature { name: "f" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
    node_def { name: "pair" op: "Mystery" input: "a" }
    node_def { name: "sum" op: "AddV2" input: "pair:first:0" input: "pair:second:0" }
    ret { key: "b" value: "sum:z:0" } } }`);
  assert.equal(errorsOf(t, model, /Mystery cannot run[^]*Cut the graph before it/, '--outputs=y').length, 1);
  errorsOf(t, model, /cannot tell its outputs apart/, '--outputs=y', '--allow-unknown-ops');
});
