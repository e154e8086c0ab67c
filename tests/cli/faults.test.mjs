// Whatever stops a conversion, the folder holds the old model or the new one, and the next run tidies up.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { copyFolder, seeded, sha256, shardsOf, snapshot, writeRandomGraph } from './models.mjs';
import { attempt, program, readJson, scratch, tf2js } from './tool.mjs';

const INJECTOR = 'build/inject_faults.so';
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGKILL'];
// `make test-faults` tries every call. Otherwise the long series try only some.
const EXHAUSTIVE = Boolean(process.env.EVERY_FAULT);
const SMALL = [100, 40, 90];
const LAYOUTS = {
  stable: ['--shard-size', '400'],
  'fixed and compressed': ['--shard-size', '400', '--shards', 'fixed', '--gzip', '--sync'],
};

// A sanitizer must be the first to see these calls, so it rules the injector out.
const injecting = { skip: fs.readFileSync(program).includes('__sanitizer') && 'the program has a sanitizer' };
execFileSync('make', ['-s', 'BUILD=build', INJECTOR], { env: { ...process.env, MAKEFLAGS: '' } });

/** A deployed model with a file of the user's beside it, and a conversion that replaces it. */
class Deployment {
  constructor(t, options, lengths = SMALL) {
    this.root = scratch(t);
    this.options = ['--threads', '2', ...options];
    this.source = writeRandomGraph(path.join(this.root, 'new.pb'), lengths, 2);
    this.oldSource = writeRandomGraph(path.join(this.root, 'old.pb'), lengths, 1);
    this.old = path.join(this.root, 'old');
    tf2js('convert', this.oldSource, this.old, ...this.options);
    fs.writeFileSync(path.join(this.old, `${sha256('mine')}.bin`), 'not written by tf2js');
    this.before = snapshot(this.old);
    tf2js(...this.command(this.reset()));
    this.after = snapshot(this.folder);
    this.versions = [this.old, this.folder].map(Deployment.weightsIn);
  }

  static weightsIn = folder => shardsOf(folder).map(name => sha256(fs.readFileSync(path.join(folder, name)))).join();

  reset() {
    return (this.folder = copyFolder(this.old, path.join(this.root, 'out')));
  }

  command(folder = this.folder, source = this.source) {
    return ['convert', source, folder, ...this.options];
  }

  /** Returns whether the folder held leftovers. */
  assertSurvived(what) {
    const now = snapshot(this.folder);
    if (isDeepStrictEqual(now, this.before) || isDeepStrictEqual(now, this.after)) return false;
    assert.equal(attempt(['check', this.folder]).status, 0, `${what}: the model is not whole`);
    assert.ok(this.versions.includes(Deployment.weightsIn(this.folder)), `${what}: the model is neither old nor new`);
    tf2js(...this.command());
    assert.deepEqual(snapshot(this.folder), this.after, `${what}: the next run left something`);
    return true;
  }

  /** Spoils the first call, then the second, until a run ends before its turn. Returns the count. */
  injectInTurn(calls, effect, judge, { stride = 1, file = '' } = {}) {
    for (let at = 1, count = 0; ; at += EXHAUSTIVE ? 1 : stride, count++) {
      const env = { ...process.env, LD_PRELOAD: path.resolve(INJECTOR), FAULT_CALLS: calls, FAULT_AT: at, FAULT_EFFECT: effect, FAULT_FILE: file };
      const run = attempt(this.command(this.reset()), { env });
      if (!run.stderr.includes('fault injected')) {
        assert.equal(run.status, 0, run.stderr);
        return count;
      }
      judge(run, `${calls} ${at}, ${effect}: ${run.stderr}`);
    }
  }
}

function assertEndedInOrder(deployment, run, what) {
  assert.ok(run.status === 0 || run.status === 4, `exit ${run.status ?? run.signal} after ${what}`);
  if (run.status === 4) assert.match(run.stderr, /^tf2js: /m, what);
  else assert.equal(Deployment.weightsIn(deployment.folder), deployment.versions[1], `success claimed after ${what}`);
  deployment.assertSurvived(what);
}

function report(t, count) {
  assert.ok(count > 0, 'no fault was injected');
  t.diagnostic(`${count} faults injected: ${t.name}`);
}

for (const [layout, options] of Object.entries(LAYOUTS)) {
  const failures = [['write', 'once'], ['write', 'onward'], ['rename', 'once'], ['open', 'once'], ['unlink', 'once'], ['change', 'onward']];
  if (options.includes('--sync')) failures.push(['sync', 'once']);
  for (const [calls, effect] of failures) {
    test(`each ${calls} fails ${effect}, ${layout}`, injecting, t => {
      const deployment = new Deployment(t, options);
      report(t, deployment.injectInTurn(calls, effect, (run, what) => {
        if (calls === 'write') assert.deepEqual([run.status, snapshot(deployment.folder)], [4, deployment.before], what);
        assertEndedInOrder(deployment, run, what);
      }, { stride: calls === 'change' ? 3 : 1 }));
    });
  }

  for (const signal of SIGNALS) {
    test(`${signal} before each change to the file system, ${layout}`, injecting, t => {
      const deployment = new Deployment(t, options);
      report(t, deployment.injectInTurn('change', os.constants.signals[signal], (run, what) => {
        assert.equal(run.signal, signal, what);
        deployment.assertSurvived(what);
      }, { stride: signal === 'SIGKILL' ? 1 : 3 }));
    });
  }
}

const allocating = fs.readFileSync(program).includes('__gcov_exit') ? { skip: 'gcov crashes at exit if its own allocation fails' } : injecting;

test('each allocation fails', allocating, t => {
  const deployment = new Deployment(t, LAYOUTS['fixed and compressed'].filter(word => word !== '--sync'), [100, 40]);
  report(t, deployment.injectInTurn('alloc', 'once', (run, what) => {
    assertEndedInOrder(deployment, run, what);
    if (run.status === 4) assert.match(run.stderr, /out of memory while [a-z]+ing.*\n(.*\n)* {2}Give tf2js more memory/, what);
  }, { stride: 11 }));
});

// One that is mapped, and one that is large enough to be read through its descriptor.
for (const length of [100_000, 1_200_000]) {
  test(`an input of ${8 * length} bytes shrinks while it is in use`, injecting, t => {
    const deployment = new Deployment(t, [], [length, length]);
    const whole = fs.readFileSync(deployment.source);
    const statuses = new Set();
    report(t, deployment.injectInTurn('open', 'shrink', (run, what) => {
      fs.writeFileSync(deployment.source, whole);
      statuses.add(run.status);
      if (run.status !== 0) assert.match(run.stderr, /shrank/, what);
      assertEndedInOrder(deployment, run, what);
    }, { file: deployment.source, stride: 2 }));
    assert.ok(statuses.has(4));
  });
}

test('signals at random moments', async t => {
  const deployment = new Deployment(t, ['--shard-size', '64K'], [60_000, 30_000, 50_000]);
  const random = seeded(1);
  const started = performance.now();
  tf2js(...deployment.command(deployment.reset()));
  const duration = performance.now() - started;
  let count = 0;
  for (let round = 0; round < (EXHAUSTIVE ? 300 : 30) || count === 0; round++) {
    const signal = SIGNALS[round % SIGNALS.length];
    const child = spawn(program, deployment.command(deployment.reset()), { stdio: 'ignore' });
    const ended = once(child, 'exit');
    await sleep(random() * duration);
    child.kill(signal);
    const [status, cause] = await ended;
    assert.ok(status === 0 || cause === signal, `exit ${status ?? cause} after ${signal}`);
    count += cause === signal;
    deployment.assertSurvived(signal);
  }
  report(t, count);
});

test('a limit on the size of files ends the conversion with a message', t => {
  const deployment = new Deployment(t, [], [10_000, 5000]);
  const run = spawnSync('sh', ['-c', 'ulimit -f 16 && exec "$@"', 'sh', program, ...deployment.command(deployment.reset())], { encoding: 'utf8' });
  assert.equal(run.status, 4);
  assert.match(run.stderr, /cannot write the model: File too large/);
  assert.deepEqual(snapshot(deployment.folder), deployment.before);
});

test('a failed conversion leaves no new folder', t => {
  const root = scratch(t);
  const source = writeRandomGraph(path.join(root, 'model.pb'), SMALL);
  assert.equal(attempt(['convert', source, path.join(root, 'a/b'), '--max-bytes', '10']).status, 1);
  assert.deepEqual(fs.readdirSync(root), ['model.pb']);
});

for (const [layout, options] of Object.entries({ stable: [], fixed: ['--shards', 'fixed'] })) {
  test(`conversions into one folder do not mix, ${layout}`, async t => {
    const deployment = new Deployment(t, ['--shard-size', '16K', ...options], [50_000, 30_000]);
    for (let round = 0; round < (EXHAUSTIVE ? 40 : 4); round++) {
      deployment.reset();
      const sources = [deployment.source, deployment.oldSource, deployment.source, deployment.oldSource];
      const endings = sources.map(source => once(spawn(program, deployment.command(deployment.folder, source), { stdio: 'ignore' }), 'exit'));
      assert.deepEqual(await Promise.all(endings), sources.map(() => [0, null]));
      assert.equal(deployment.assertSurvived('a race'), false, 'something was left over');
    }
  });
}

test('a closed stdout is no failure, and does not end up in the model', async t => {
  const deployment = new Deployment(t, []);
  const closed = spawnSync('sh', ['-c', 'exec "$@" <&- >&- 2>&-', 'sh', program, ...deployment.command(deployment.reset())]);
  assert.equal(closed.status, 0);
  assert.deepEqual(snapshot(deployment.folder), deployment.after);

  const child = spawn(program, deployment.command(deployment.reset()), { stdio: ['ignore', 'pipe', 'ignore'] });
  child.stdout.destroy();
  assert.deepEqual(await once(child, 'exit'), [0, null]);
  assert.deepEqual(snapshot(deployment.folder), deployment.after);
});

test('an edited manifest cannot have other files removed', t => {
  const deployment = new Deployment(t, []);
  const model = readJson(deployment.reset(), 'model.json');
  const precious = ['index.html', 'group1/nested.bin'];
  fs.mkdirSync(path.join(deployment.folder, 'group1'));
  for (const name of precious) {
    fs.writeFileSync(path.join(deployment.folder, name), 'precious');
    model.weightsManifest[0].paths.push(name);
    model.tf2js.sizes.push([8, 1]);
  }
  const { paths } = model.weightsManifest[0];
  model.tf2js.sha256 = paths.map(() => sha256('precious'));
  model.tf2js.order = sha256(paths.map(name => `${path.basename(name)}\n`).join('')).slice(0, 16);
  fs.writeFileSync(path.join(deployment.folder, 'model.json'), JSON.stringify(model));
  tf2js(...deployment.command());
  for (const name of precious) assert.ok(fs.existsSync(path.join(deployment.folder, name)), name);
});
