// Loops, functions and tables that are malformed or too large, and the profile.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { GraphText, dtype } from './graph_text.mjs';
import { expectExit, readJson, scratch, tf2js, tf2jsJson } from './tool.mjs';

const integer = (g, value) => g.constant([value], [], 'DT_INT32');
const strings = (g, values, shape = `dim { size: ${values.length} }`) => g.op('Const', [], {
  value: { text: `tensor { dtype: DT_STRING tensor_shape { ${shape} } string_val: ${JSON.stringify(values)} }` },
});

function save(t, text) {
  const file = path.join(scratch(t), 'model.pbtxt');
  fs.writeFileSync(file, String(text));
  return file;
}

/** y = x, doubled `trips` times in a TF1 loop. `changes` replaces the inputs of named nodes. */
function doubling(trips, changes = {}) {
  const g = new GraphText();
  const op = (type, name, inputs, attrs) => g.op(type, changes[name] ?? inputs, { name, ...attrs });
  const enter = (name, value, is_constant) => op('Enter', name, [value], { frame_name: 'loop', is_constant });
  op('Merge', 'i', [enter('i0', integer(g, 0), false), 'next_i']);
  op('Merge', 'v', [enter('v0', g.input('x', [2]), false), 'next_v']);
  op('LoopCond', 'go', [op('Less', 'less', ['i', enter('n', integer(g, trips), true)])]);
  op('Switch', 'si', ['i', 'go']);
  op('Switch', 'sv', ['v', 'go']);
  op('NextIteration', 'next_i', [op('AddV2', 'step', ['si:1', enter('one', integer(g, 1), true)])]);
  op('NextIteration', 'next_v', [op('AddV2', 'double "it"', ['sv:1', 'sv:1'])]);
  op('Identity', 'y', [op('Exit', 'exit', ['sv'])]);
  return g;
}

/** y = f0(x), where function k calls those that `callees(k)` lists, one after the other. */
function calling(count, callees) {
  const call = (name, k, input) => `name: "${name}" op: "PartitionedCall" input: "${input}" attr { key: "f" value { func { name: "f${k}" } } }`;
  const functions = Array.from({ length: count }, (_, k) => {
    const value = i => (i === 0 ? 'a' : `c${i - 1}:output:0`);
    return `function {
      signature { name: "f${k}" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
      ${callees(k).map((callee, i) => `node_def { ${call(`c${i}`, callee, value(i))} }`).join('\n')}
      ret { key: "b" value: "${value(callees(k).length)}" } }`;
  });
  const g = new GraphText();
  g.input('x', [2]);
  return `${g} node { ${call('y', 0, 'x')} } library { ${functions.join('\n')} }`;
}

test('a loop stops at the limit, which can be moved', t => {
  const model = save(t, doubling(50));
  expectExit(3, ['run', model, '--outputs=y', '--limit=loop-iterations=49'], /loop: .*--limit loop-iterations/s);
  tf2js('run', model, '--outputs=y', '--limit=loop-iterations=50');
});

test('a loop that never ends is an error', t => {
  expectExit(3, ['run', save(t, doubling(1, { next_i: ['si:1'] })), '--outputs=y', '--limit=loop-iterations=9999'], /loop iterations/);
});

for (const [what, changes, pattern] of [
  ['a value that leaves without an Exit', { y: ['sv:1'] }, /inside the loop/],
  ['an Exit outside any loop', { exit: ['x'] }, /outside any loop/],
  ['a NextIteration that no Merge follows', { exit: ['next_v'] }, /only a Merge/],
  ['a loop that needs its own result', { v0: ['exit'] }, /cycle/],
]) {
  test(`${what} is refused`, t => {
    const model = save(t, doubling(3, changes));
    expectExit(3, ['run', model, '--outputs=y'], pattern);
    expectExit(3, ['convert', model, path.join(scratch(t), 'out'), '--outputs=y'], pattern);
  });
}

for (const [what, model, pattern] of [
  ['call themselves', calling(2, k => [1 - k]), /calls itself/],
  ['nest too deep', calling(150, k => (k < 149 ? [k + 1] : [])), /nest more than/],
  ['double sixty times', calling(61, k => (k < 60 ? [k + 1, k + 1] : [])), /functions expanded/],
]) {
  test(`functions that ${what} are refused`, t => {
    expectExit(3, ['convert', save(t, model), path.join(scratch(t), 'out'), '--outputs=y'], pattern);
  });
}

test('a list cannot be longer than a loop', t => {
  const g = new GraphText();
  const list = g.op('TensorListReserve', [integer(g, -1), integer(g, 2 ** 28)], { element_dtype: dtype('DT_FLOAT') });
  g.op('TensorListLength', [list], { name: 'y' });
  expectExit(3, ['run', save(t, g), '--outputs=y'], /--limit loop-iterations/);
});

/** The recorded SavedModel whose table maps the lines of assets/words.txt to their numbers. */
function withVocabulary(t, change) {
  const folder = path.join(scratch(t), 'model');
  fs.cpSync('testdata/cases/formats/vocabulary', folder, { recursive: true });
  const file = path.join(folder, 'assets', 'words.txt');
  change(file, fs.readFileSync(file, 'utf8'));
  return folder;
}

test('line endings do not change a vocabulary', t => {
  const weights = change => {
    const out = path.join(scratch(t), 'out');
    tf2js('convert', withVocabulary(t, (file, text) => fs.writeFileSync(file, change(text))), out);
    return readJson(out, 'model.json').weightsManifest;
  };
  const plain = weights(text => text);
  assert.deepEqual(weights(text => text.replaceAll('\n', '\r\n')), plain);
  assert.deepEqual(weights(text => text.trimEnd()), plain);
  assert.notDeepEqual(weights(text => `first\n${text}`), plain);
});

test('a missing or damaged vocabulary is named', t => {
  const convert = (change, pattern) => expectExit(3, ['convert', withVocabulary(t, change), path.join(scratch(t), 'out')], pattern);
  convert(file => fs.rmSync(file), /words\.txt/);
  convert((file, text) => fs.writeFileSync(file, `a\n\n${text}`), /words\.txt: line 2 is empty/);
});

test('a graph cannot name a vocabulary outside itself', t => {
  const g = new GraphText();
  const table = g.op('HashTableV2', [], { key_dtype: dtype('DT_STRING'), value_dtype: dtype('DT_INT64') });
  const filler = g.op('InitializeTableFromTextFileV2', [table, strings(g, ['../words.txt'], '')], { key_index: -2, value_index: -1 });
  g.op('LookupTableSizeV2', [table, `^${filler}`], { name: 'y' });
  expectExit(3, ['run', save(t, g), '--outputs=y'], /lies outside the model/);
});

test('the profile counts calls for each run, and the trace holds them all', t => {
  const model = save(t, doubling(5)), trace = path.join(scratch(t), 'trace.json');
  const { profile } = tf2jsJson('run', model, '--outputs=y', '--profile', '--repeat=2', `--trace=${trace}`);
  assert.equal(profile.ops.find(row => row.op === 'AddV2').calls, 10);
  assert.equal(profile.nodes.find(row => row.name === 'less').calls, 6);
  assert.ok(profile.peak_bytes >= 16);

  const calls = readJson(trace).traceEvents.filter(event => event.ph === 'X');
  assert.equal(calls.filter(event => event.args.node === 'double "it"').length, 10);
  assert.ok(calls.every((event, i) => i === 0 || event.ts >= calls[i - 1].ts));
  assert.match(tf2js('run', model, '--outputs=y', '--profile').stdout, /Memory .* at the peak[^]* 6 +1 B {2}Less +less\n/);
  expectExit(4, ['run', model, '--outputs=y', `--trace=${path.join(trace, 'below')}`], /below/);
});
