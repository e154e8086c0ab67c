// --labels: the forms of the file, and what the loader makes of them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { convert, negation, open } from './loaded.mjs';
import { fileWith } from './recorded.mjs';
import { expectExit, scratch } from './tool.mjs';

const DEMO = 'testdata/demo/shapes.pb', NAMES = ['circle', 'cross', 'square', 'triangle'];

test('labels rank each row', async t => {
  const model = await open(t, negation(t, [-1, 4]), '--labels=testdata/demo/labels.txt');
  const { y } = await model.predict({ x: [[4, 1, 3, 2], [0, 9, 9, -1]] }, { top: 2 });
  assert.deepEqual(y.top, [{ label: 'cross', index: 1, score: -1 }, { label: 'triangle', index: 3, score: -2 }]);
  assert.deepEqual(y.tops.map(row => row.map(best => best.label)), [['cross', 'triangle'], ['triangle', 'circle']]);
});

test("labels rank a quantized classifier's integers", async t => {
  const model = await open(t, negation(t, [-1, 4], 'DT_INT32'), '--labels=testdata/demo/labels.txt');
  assert.equal((await model.predict({ x: [4, 3, 1, 2] })).y.top[0].label, 'square');
});

test('a labels file may be saved in many ways', async t => {
  const source = negation(t, [4]), names = ['café', 'a, b', '猫 🐈', '2 stars'], utf16 = Buffer.from(`\ufeff${names.join('\r\n')}`, 'utf16le');
  for (const content of [names.join('\n'), `\ufeff${names.join('\r\n')}\r\n\r\n`, names.join('\r'), `\n ${names.join('\u00a0\t\n\n')} \n\x1a`,
    utf16, Buffer.from(utf16).swap16(), JSON.stringify(names, null, 1), names.map((name, i) => `${i} ${name}\n`).join('')]) {
    assert.deepEqual((await convert(t, source, `--labels=${fileWith(t, content)}`)).labels, names);
  }
});

test('labels that cannot be right are refused', t => {
  const out = path.join(scratch(t), 'out');
  const refuses = (content, message) => expectExit(3, ['convert', DEMO, out, '--loader', `--labels=${fileWith(t, content, 'l.txt')}`], message);
  refuses(['class', ...NAMES].join('\n'), /l.txt: it has 5 labels, starting with "class".*probabilities is float32\[\?,4\]/);
  refuses('["a",\n "b"\n "c", "d"]', /line 3: expected a comma/);
  refuses('[a,\nb,\nc,\nd]', /line 1: expected a name in straight quotes/);
  refuses('\n[\u201ca\u201d,\n"b",\n"c",\n"d"]', /line 2: expected a name in straight quotes/);
  refuses('{0: "a",\n1: "b",\n1: "c",\n3: "d"}', /both have the number 1/);
  refuses('{"a": "w", "b": "x", "c": "y", "d": "z"}', /has no class number/);
  refuses('["a", "b", null, "d"]', /entry 3 is no class name/);
  refuses('2 b\n1 a\n4 d\n3 c', /numbered out of order[^]*JSON list/);
  refuses('2 b\n0 a\n7 d\n3 c', /numbered out of order/);
  refuses(' \n', /holds no labels/);
  refuses(Buffer.from('a\r\ncaf\xe9\nc\nd', 'latin1'), /line 2 is not UTF-8/);
  refuses('a\nb\0\nc\nd', /line 2 is not UTF-8/);
  expectExit(2, ['convert', DEMO, out, '--labels=testdata/demo/labels.txt'], /--labels needs --loader/);
  assert.ok(!fs.existsSync(out));
});

for (const [form, content] of Object.entries({
  'a list with a trailing comma': '["a",\n "b\'s",\n "c",\n "d",]\n',
  'a Python dict': "{1: \"b's\",\n 0: 'a',\n 2: 'c', # the third\n 3: 'd'}",
  'an assignment': "# Classes\nclass_names = ('a', 'b\\'s',\n  'c', 'd')",
  'JavaScript': 'export const CLASSES = {\n  0: "a", 1: "b\'s", 2: "c", 3: "d",\n};',
  'a list without its brackets': '"a",\n"b\'s",\n"c",\n"d"',
  'a spreadsheet\'s quotes': 'a\r\n"b\'s"\r\nc\r\nd\r\n',
  'numbered lines out of order': "1 b's\n0 a\n3: d\n2. c",
  'JSON by index': '\ufeff{"3": "d", "2": "c", "1": "b\\u0027s", "0": "a"}',
  'class_indices': '{"c": 2, "a": 0, "b\'s": 1, "d": 3}',
  'ImageNet\'s index': '{"0": ["n1", "a"], "1": ["n2", "b\'s"], "2": ["n3", "c"], "3": ["n4", "d"]}',
  'a config with id2label': '{"hidden": 8, "id2label": {"0": "a", "1": "b\'s", "2": "c", "3": "d"}}',
  'a label map': ['a', "b's", 'c', 'd'].map((name, i) => `item {\n  name: "/m/0${i}"\n  id: ${i + 1}\n  display_name: "${name}"\n}\n`).reverse().join(''),
  'Teachable Machine\'s metadata': '{"tmVersion":"2.4.7","userMetadata":{},"labels":["a","b\'s","c","d"],"imageSize":224}',
})) {
  test(`labels as ${form}`, async t => {
    assert.deepEqual((await convert(t, negation(t, [4]), `--labels=${fileWith(t, content)}`)).labels, ['a', "b's", 'c', 'd']);
  });
}

test('names may begin with brackets, numbers and quotes', async t => {
  for (const names of [['[PAD]', '[CLS]', 'a', 'b'], ['(', ')', '"', '#'], ['1 star', '2 stars', '3 stars', '4 stars'],
    ['50 cents', '2 euros', '1 euro', '1 cent'], ['0 fingers', '2 fingers', '3 fingers', '5 fingers'], ["'em", 'a: b', 'c', 'd']]) {
    assert.deepEqual((await convert(t, negation(t, [4]), `--labels=${fileWith(t, names.join('\n'))}`)).labels, names);
  }
});
