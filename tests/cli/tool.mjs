// What the tests that drive the program share. They run from the repository's root.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

export const program = path.resolve(process.env.TF2JS ?? 'build/tf2js');

/** Runs the program, whatever its exit status. `options` go to spawnSync. */
export function attempt(args, options = {}) {
  const run = spawnSync(program, args, { encoding: 'utf8', timeout: 120_000, maxBuffer: 1 << 28, ...options });
  if (run.error) throw run.error;
  return run;
}

/** Runs the program and demands this exit status, and that stderr matches `pattern`. */
export function expectExit(status, args, pattern = /^/) {
  const run = attempt(args);
  assert.equal(run.status ?? run.signal, status, `tf2js ${args.join(' ')}\n${run.stderr}`);
  assert.match(run.stderr, pattern);
  return run;
}

export const tf2js = (...args) => expectExit(0, args);
export const tf2jsJson = (...args) => JSON.parse(tf2js(...args, '--json').stdout);
export const readJson = (...parts) => JSON.parse(fs.readFileSync(path.join(...parts), 'utf8'));

/** An empty folder that is removed after the test `t`. */
export function scratch(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tf2js-test-'));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}
