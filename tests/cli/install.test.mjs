// make install, and the completions. `make test-packages` tries the packages.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { program, scratch, tf2js } from './tool.mjs';

const build = path.relative('.', path.dirname(program));
const output = (command, args, options) => execFileSync(command, args, { encoding: 'utf8', ...options });
const make = (...args) => output('make', ['-s', ...args], { env: { PATH: process.env.PATH } });
const filesIn = folder => output('find', ['.', '!', '-type', 'd'], { cwd: folder }).split('\n').filter(Boolean).sort();

/** The program under test is installed as it is, whatever flags built it. */
function install(t, rootName = 'a root') {
  const root = path.join(scratch(t), rootName);
  const where = [`BUILD=${build}`, `DESTDIR=${root}`, 'PREFIX=/opt/x'];
  make('install', ...['tf2js', 'libtf2js.a', 'libtf2js.so.0'].map(name => `--assume-old=${build}/${name}`), ...where);
  return { root, prefix: path.join(root, 'opt/x'), where };
}

const optionsOf = command => [...tf2js(command, '--help').stdout.matchAll(/^ {2}(--[a-z-]+)/gm)].map(match => match[1]);
const commands = [.../Commands:\n([^]*?)\n\n/.exec(tf2js('--help').stdout)[1].matchAll(/^ {2}([a-z]+)/gm)].map(match => match[1]);

test('install honours PREFIX and DESTDIR, and uninstall undoes it', t => {
  const { root, prefix, where } = install(t), elsewhere = scratch(t);
  assert.deepEqual(filesIn(root), ['bin/tf2js', 'include/tf2js.h', 'lib/libtf2js.a', 'lib/libtf2js.so', 'lib/libtf2js.so.0',
    'lib/pkgconfig/tf2js.pc', 'share/bash-completion/completions/tf2js', 'share/man/man1/tf2js.1',
    'share/zsh/site-functions/_tf2js'].map(name => `./opt/x/${name}`));
  const said = output(path.join(prefix, 'bin/tf2js'),
    ['convert', path.resolve('testdata/demo/shapes.pb'), 'out', '--loader', '--image-range=0,1'], { cwd: elsewhere });
  assert.match(said, /Verified/);
  assert.ok(filesIn(elsewhere).includes('./out/index.html'));
  make('uninstall', ...where);
  assert.deepEqual(filesIn(root), []);
});

test('the libraries export what the header declares, and nothing else', () => {
  const declared = fs.readFileSync('include/tf2js.h', 'utf8').match(/(?<=^TF2JS_API .*)\btf2js_\w+(?=\()/gm).sort();
  const exported = (...args) => output('nm', ['--defined-only', '--format=just-symbols', ...args]).split('\n').filter(name => /^\w+$/.test(name)).sort();
  assert.deepEqual(exported('--dynamic', `${build}/libtf2js.so.0`), declared);
  assert.deepEqual(exported('--extern-only', `${build}/libtf2js.a`), declared);
});

const isInstrumented = /-fsanitize|--coverage/.test(fs.readFileSync(`${build}/settings`, 'utf8'));

for (const linking of ['shared', 'static']) {
  test(`the example builds against the installed ${linking} library, and converts as the program does`,
    { skip: isInstrumented && 'the library is instrumented' }, t => {
      const { root, prefix } = install(t, 'root'), folder = scratch(t), example = path.join(folder, 'convert');
      const env = { PATH: process.env.PATH, PKG_CONFIG_SYSROOT_DIR: root, PKG_CONFIG_PATH: `${prefix}/lib/pkgconfig`, LD_LIBRARY_PATH: `${prefix}/lib` };
      if (linking === 'static') for (const name of ['libtf2js.so', 'libtf2js.so.0']) fs.rmSync(`${prefix}/lib/${name}`);
      const flags = output('pkg-config', ['--cflags', '--libs', ...(linking === 'static' ? ['--static'] : []), 'tf2js'], { env });
      output('cc', ['-std=c99', '-Wall', '-Wextra', '-pedantic', '-Werror', 'examples/convert.c', '-o', example, ...flags.trim().split(/\s+/)]);

      for (const model of ['testdata/demo/shapes.pb', 'testdata/cases/keras/classifier_keras3.keras']) {
        const report = JSON.parse(output(example, [model, `${folder}/a`], { env }));
        assert.deepEqual(report, JSON.parse(tf2js('convert', model, `${folder}/b`, '--json').stdout));
        output('diff', ['-r', `${folder}/a`, `${folder}/b`]);
      }
      const refused = spawnSync(example, ['missing.pb', `${folder}/c`], { env, encoding: 'utf8' });
      assert.deepEqual([refused.status, refused.stdout], [3, '']);
      assert.match(refused.stderr, /missing\.pb/);
    });
}

test('bash completes what --help lists', t => {
  const script = path.join(install(t).prefix, 'share/bash-completion/completions/tf2js');
  const offers = (...words) => output('bash', ['--norc', '-c',
    'source "$0"; COMP_WORDS=(tf2js "$@") COMP_CWORD=$#; _tf2js; echo "${COMPREPLY[@]}"', script, ...words]).split(/\s/).filter(Boolean);

  assert.deepEqual(offers(''), commands);
  for (const command of commands) assert.deepEqual(offers(command, '--'), optionsOf(command));
  assert.deepEqual(offers('convert', 'model.pb', '--to', 'l'), ['layers']);
  assert.deepEqual(offers('convert', '--shards', '='), ['stable', 'fixed']);
  assert.deepEqual(offers('run', '--executor', '=', 'g'), ['gl', 'gl16']);
  assert.deepEqual(offers('convert', '--labels', ''), []);
});

test('zsh completes what --help lists', { skip: spawnSync('zsh', ['--version']).error && 'zsh is not installed' }, t => {
  const script = path.join(install(t).prefix, 'share/zsh/site-functions/_tf2js');
  for (const command of commands) {
    const specs = output('zsh', ['-fc', '_arguments() { print -rl -- "$@" }; words=(tf2js $2 -) CURRENT=3; source $1', 'zsh', script, command]);
    assert.deepEqual(specs.match(/(?<=^\*)--[a-z-]+/gm), optionsOf(command));
  }
});

test('objects are built again when the flags or the libraries change, and only then', t => {
  const folder = scratch(t), object = `${folder}/src/base/text.o`;
  const compiles = (...settings) => make('--no-silent', `BUILD=${folder}`, '--assume-old=generated', object, ...settings).includes('text.c');
  assert.deepEqual([compiles(), compiles(), compiles('WERROR=1')], [true, false, false]);
  assert.deepEqual([compiles("CPPFLAGS=-DA='b c'"), compiles("CPPFLAGS=-DA='b c'"), compiles()], [true, false, true]);
  assert.equal(compiles('WITHOUT=libjpeg libpng libzip epoxy hdf5 libpcre2-8'), true);
});
