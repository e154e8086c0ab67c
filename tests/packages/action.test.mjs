// The step of action.yml, with the environment that a runner would give it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { readJson, scratch } from '../cli/tool.mjs';
import { builtFile, lastingFolder } from './installed.mjs';

const RUNNER_TEMP = lastingFolder();

function runStep(t, inputs) {
  const work = scratch(t), GITHUB_OUTPUT = path.join(work, 'outputs');
  fs.writeFileSync(GITHUB_OUTPUT, '');
  const env = { ...process.env, RUNNER_TEMP, GITHUB_OUTPUT, RUNNER_OS: 'macOS', MODEL: path.resolve('testdata/demo/shapes.pb'),
    OUT_DIR: 'web model', OPTIONS: '', REQUIRE_VERIFY: 'true', PACKAGE: builtFile(/\.tgz$/), ...inputs };
  const run = spawnSync(path.resolve('packaging/action.sh'), { cwd: work, env, encoding: 'utf8' });
  return { ...run, work, outputs: Object.fromEntries(fs.readFileSync(GITHUB_OUTPUT, 'utf8').trim().split('\n').map(line => line.split('='))) };
}

test('it converts, checks and sets its outputs', t => {
  const { status, stderr, stdout, outputs } = runStep(t, { OPTIONS: "--quantize 'float16:*'\n--max-bytes 1M" });
  assert.equal(status, 0, stderr);
  assert.deepEqual([outputs.verified, Number(outputs['download-bytes'])], ['true', readJson(outputs.report).download_bytes]);
  assert.ok(readJson(outputs.report).quantized.float16 > 0);
  assert.match(stdout, /web model/);
});

test('a failed gate fails the step, and options are never run', t => {
  assert.equal(runStep(t, { OPTIONS: '--max-bytes 1' }).status, 1);
  const { status, work } = runStep(t, { OPTIONS: '--outputs "$(touch ran)"' });
  assert.deepEqual([status, fs.existsSync(path.join(work, 'ran'))], [2, false]);
});

test('away from Linux it asks for the package', t => {
  assert.match(runStep(t, { PACKAGE: '' }).stderr, /set the input 'package'/);
});
