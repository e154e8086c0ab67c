// Installs a package from build/dist into a folder outside the checkout.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after } from 'node:test';
import { program } from '../cli/tool.mjs';

export const buildFolder = path.dirname(program);

export function builtFile(pattern) {
  const dist = path.join(buildFolder, 'dist');
  return path.join(dist, fs.readdirSync(dist).find(name => pattern.test(name)));
}

/** A folder with a space in its name, which lasts until the file's tests have run. */
export function lastingFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tf2js package-'));
  after(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function succeed(command, args, options = {}) {
  const run = spawnSync(command, args, { encoding: 'utf8', ...options });
  assert.equal(run.status, 0, `${command} ${args.join(' ')}\n${run.error ?? ''}${run.stdout}${run.stderr}`);
  return run;
}

/** Gives the project that has it. */
export function installNpm() {
  const project = lastingFolder();
  fs.writeFileSync(path.join(project, 'package.json'), '{"type": "module"}');
  succeed('npm', ['install', '--offline', '--no-audit', '--no-fund', builtFile(/\.tgz$/)], { cwd: project });
  return project;
}

/** Gives the bin folder of a virtual environment that has it. */
export function installWheel(pattern, python = 'python3', ...venvOptions) {
  const venv = lastingFolder();
  succeed(python, ['-m', 'venv', ...venvOptions, venv]);
  succeed(path.join(venv, 'bin/python'), ['-m', 'pip', 'install', '--no-index', '--quiet', builtFile(pattern)]);
  return path.join(venv, 'bin');
}

/** The files of a folder, by name. */
export const contentsOf = folder =>
  Object.fromEntries(fs.readdirSync(folder).map(name => [name, fs.readFileSync(path.join(folder, name))]));
