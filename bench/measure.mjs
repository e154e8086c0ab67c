// What the benchmarks share: timing a command, the models, and printing ratios.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { readJson } from '../tests/cli/tool.mjs';

export const work = fs.mkdtempSync(path.join(os.tmpdir(), 'tf2js-bench-'));
process.on('exit', () => fs.rmSync(work, { recursive: true, force: true }));

export const median = values => [...values].sort((a, b) => a - b)[values.length >> 1];

/** Gives the wall time in seconds, and stdout. Throws if the command fails. */
export function timed(command, args) {
  const start = performance.now();
  const run = spawnSync(command, args, { encoding: 'utf8', maxBuffer: 1 << 28 });
  if (run.status !== 0) throw new Error(`${command} ${args.join(' ')}: ${run.error ?? run.stderr.slice(-600)}`);
  return { seconds: (performance.now() - start) / 1000, stdout: run.stdout, stderr: run.stderr };
}

/** The median time of `runs` runs, before each of which `out` is removed. */
export function medianSeconds(runs, command, args, out) {
  return median(Array.from({ length: runs }, () => {
    if (out) fs.rmSync(out, { recursive: true, force: true });
    return timed(command, args).seconds;
  }));
}

/** The same for each [command, args]. They take turns, so that a slow spell of the machine hits all. */
export function medianSecondsInTurn(runs, commands, out) {
  const rounds = Array.from({ length: runs }, () => commands.map(([command, args]) => medianSeconds(1, command, args, out)));
  return commands.map((_, i) => median(rounds.map(round => round[i])));
}

/** Peak resident memory, by GNU time, of a run before which `out` is removed. */
export function peakMiB(command, args, out) {
  if (out) fs.rmSync(out, { recursive: true, force: true });
  return Number(timed('time', ['-f', '%M', command, ...args]).stderr.trim().split('\n').at(-1)) / 1024;
}

/** One of the folders that make_models.py writes, or null. */
export function findModel(name) {
  const folder = path.join(process.env.MODELS ?? '', name);
  if (!fs.existsSync(path.join(folder, 'frozen.case.json'))) return null;
  const { inputs, outputs } = readJson(folder, 'frozen.case.json');
  const files = named => Object.entries(named).map(([tensor, file]) => [tensor, path.join(folder, file)]);
  return { name, folder, file: path.join(folder, 'frozen.pb'), inputs: files(inputs), outputs: files(outputs) };
}

export function findModels(...names) {
  const missing = names.filter(name => !findModel(name));
  if (missing.length > 0) console.log(`skipped, since MODELS lacks them: ${missing.join(' ')}`);
  return names.map(findModel).filter(Boolean);
}

export const convertArgs = (model, out, ...more) =>
  ['convert', model.file, out, `--outputs=${model.outputs.map(([name]) => name)}`, '--threads=2', ...more];

export const figure = number => Number(number.toPrecision(3)).toString();
export const atMost = (value, target) => `${figure(value)} (at most ${target}${value <= target ? '' : ': MISSED'})`;
export const atLeast = (value, target) => `${figure(value)} (at least ${target}${value >= target ? '' : ': MISSED'})`;
export const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

export function table(title, ...columns) {
  console.log(`\n${title}\n`);
  row(...columns);
  console.log(`|${'---|'.repeat(columns.length)}`);
}
