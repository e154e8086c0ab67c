// Holds the manual to the program: its links, the messages that it quotes, and the keys of --json.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { writeGraph } from './graph_text.mjs';
import { attempt, scratch } from './tool.mjs';

const read = file => fs.readFileSync(file, 'utf8');
const captures = (text, pattern) => [...text.matchAll(pattern)].map(match => match[1]);

function filesIn(folder, pattern) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap(entry => {
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? filesIn(file, pattern) : [file].filter(name => pattern.test(name));
  });
}

const prose = page => read(page).replace(/^```[^]*?^```/gm, '');
const linksIn = page => captures(prose(page), /\]\((?![a-z]+:)([^)\s]+)\)/g);
const anchorsIn = page => captures(prose(page), /^#+ (.*)/gm)
  .map(heading => heading.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));

/** The code spans in the first column of a page's tables. */
const termsIn = page => captures(read(page), /^\|(.*?) \|/gm).flatMap(cell => captures(cell, /`([^`]+)`/g));

test('every relative link leads to a file, and to a heading in it', () => {
  const pages = [...fs.readdirSync('.').filter(name => name.endsWith('.md')), 'testdata/README.md',
    ...['docs', 'tests'].flatMap(folder => filesIn(folder, /\.md$/))];
  const isBroken = (page, link) => {
    const [name, anchor] = link.split('#'), file = name ? path.join(path.dirname(page), name) : page;
    return !fs.existsSync(file) || (anchor && !anchorsIn(file).includes(anchor));
  };
  assert.deepEqual(pages.flatMap(page => linksIn(page).filter(link => isBroken(page, link)).map(link => `${page}: ${link}`)), []);
});

test('the README links to every page of the manual', () => {
  const linked = linksIn('README.md');
  assert.deepEqual(filesIn('docs', /\.md$/).filter(page => !linked.includes(page)), []);
});

test('each message on the troubleshooting page is in the source', () => {
  // Adjacent C literals are joined. The parts around a "…" must then share a string.
  const source = ['src', 'web'].flatMap(folder => filesIn(folder, /\.([ch]|mjs)$/)).map(read).join('\n').replace(/"\s+"/g, '');
  const strings = source.match(/"(?:\\.|[^"\\\n])*"|Error\(.*/g).join('\n');
  const asPattern = message => new RegExp(message.replace(/[^\w …]/g, '\\$&').replaceAll('…', '.+'));
  const messages = termsIn('docs/tasks/troubleshooting.md');
  assert.ok(messages.length > 30);
  assert.deepEqual(messages.filter(message => !asPattern(message).test(strings)), []);
});

const KEYS = termsIn('docs/reference/json.md');

/** The paths of a report's leaves, in the notation of json.md. */
function pathsIn(value, at = '') {
  if (value === null || typeof value !== 'object') return [at.replace(/\[\]$/, '')];
  if (Array.isArray(value)) return value.flatMap(item => pathsIn(item, `${at}[]`));
  if (KEYS.includes(`${at}.*`)) return [];
  return Object.entries(value).flatMap(([key, member]) => pathsIn(member, at ? `${at}.${key}` : key));
}

test('every key that the commands print is documented', t => {
  const folder = scratch(t), [small, plain, trace] = ['small', 'plain', 'trace.json'].map(name => path.join(folder, name));
  const demo = 'testdata/demo/shapes.pb', data = ['--data', 'testdata/demo/images', '--samples', '4'];
  const unclear = writeGraph(folder, g => {
    const hidden = g.op('Neg', [g.input('x', [2, 2])]);
    g.op('SoftmaxCrossEntropyWithLogits', [g.op('Relu', [hidden]), g.input('y_true', [2, 2])]);
    return g.op('Tanh', [hidden]);
  });
  const runs = [
    ['quantized', 'convert', demo, small, '--max-error', '0.1', '--loader', ...data],
    ['not_verified_because', 'convert', demo, plain, '--no-verify'],
    ['error', 'convert', demo, plain, '--max-bytes', '1'],
    ['source_accuracy', 'verify', demo, plain, ...data],
    ['profile', 'run', plain, '--profile', '--trace', trace, ...data],
    ['signatures', 'inspect', 'testdata/cases/formats/signatures'],
    ['output_candidates', 'inspect', unclear],
    ['ir', 'inspect', plain, '--ir'],
    ['models', 'check', plain, folder],
    ['changed_shards', 'diff', plain, small],
    ['ops', 'ops', 'Relu'],
    ['version', '--version'],
  ];
  for (const [expected, ...args] of runs) {
    const report = JSON.parse(attempt([...args, '--json']).stdout);
    assert.ok(expected in report, `tf2js ${args.join(' ')} lacks ${expected}`);
    assert.deepEqual(pathsIn(report).filter(key => !KEYS.includes(key)), [], `tf2js ${args.join(' ')}`);
  }
});

test('so is every key in the source, which covers those that need a GPU or a bug', () => {
  const source = ['src/driver', 'src/cli'].flatMap(folder => filesIn(folder, /\.c$/)).map(read).join('\n');
  const written = captures(source, /\bput_(?:text|number|bool|array|object|item)\([^,]+,\s*"(\w+)"/g);
  const documented = new Set(KEYS.flatMap(key => key.split(/\W+/)));
  assert.ok(written.includes('pass_at_fault'));
  assert.deepEqual(written.filter(key => !documented.has(key)), []);
});
