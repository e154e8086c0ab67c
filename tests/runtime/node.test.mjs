// tf2js/runtime in Node. `make test-runtime` also runs it on every recorded case.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { pathToFileURL } from 'node:url';
import { writeGraph } from '../cli/graph_text.mjs';
import { convert } from '../cli/loaded.mjs';
import { editModel, foreignGraph, node, shardsOf, writeForeignModel } from '../cli/models.mjs';
import { recorded } from '../cli/recorded.mjs';
import { program, scratch, tf2js } from '../cli/tool.mjs';

const PACKAGE = path.join(path.dirname(program), 'runtime/package'), runtime = await import(pathToFileURL(`${PACKAGE}/index.mjs`));
const DEMO = 'testdata/demo/shapes.pb';

function converted(t, source, ...args) {
  const folder = scratch(t);
  tf2js('convert', source, folder, ...args);
  return folder;
}

function foreign(t, ...graph) {
  const folder = scratch(t);
  writeForeignModel(folder, foreignGraph(...graph));
  return folder;
}

test("another converter's model runs, without digests", async t => {
  const model = await runtime.load(foreign(t, [node('y', 'Square', ['x'])]));
  assert.deepEqual((await model.predict({ x: [[2, 3]] })).y, { dtype: 'float32', shape: [1, 2], data: Float32Array.of(4, 9) });
});

test('the loader can be handed the runtime, and both know its labels and state', async t => {
  const demo = await convert(t, DEMO, '--labels=testdata/demo/labels.txt');
  for (const model of [await demo.load(undefined, { tf: runtime }), await runtime.load(demo.folder)]) {
    const { probabilities } = await model.predict(model.exampleInputs());
    assert.deepEqual([model.backend, probabilities.top.map(({ label }) => label).sort()], ['tf2js', demo.labels]);
  }
  const model = await runtime.load((await convert(t, recorded('graph/stateful_lstm'), '--state=io')).folder), inputs = model.exampleInputs();
  const first = await model.predict(inputs);
  assert.notDeepEqual(await model.predict(inputs), first);
  await model.reset();
  assert.deepEqual(await model.predict(inputs), first);
});

test('a bad model is an error that names the cause, and the next one loads', async t => {
  const damaged = converted(t, DEMO), cut = converted(t, DEMO);
  fs.truncateSync(path.join(damaged, shardsOf(damaged)[0]), 10);
  editModel(cut, json => json.modelTopology.node.splice(3, 1));
  for (const [folder, message] of [[damaged, /the shard is damaged/], [cut, /model.json: /], [scratch(t), /model.json: ENOENT/],
    [foreign(t, [node('y', 'Wish', ['x'])]), /y: TF.js has no op Wish/],
    [converted(t, recorded('keras/merging_keras2.h5'), '--to=layers'), /it is a layers model[^]*tf2js convert/]]) {
    await assert.rejects(runtime.load(folder), message);
  }
  await (await runtime.load(converted(t, DEMO))).warmUp();
});

test('a bad input is an error that names the node, and the model goes on', async t => {
  const model = await runtime.load(converted(t, writeGraph(scratch(t), g => {
    const picked = g.op('GatherV2', [g.constant([5, 6, 7]), g.input('at', [], 'DT_INT32'), g.ints([0], [])], { name: 'pick' });
    g.op('Fill', [g.input('size', [2], 'DT_INT32'), picked], { name: 'y' });
  })));
  await assert.rejects(model.predict({ at: 3, size: [1, 1] }), /pick.*3/);
  await assert.rejects(model.predict({ at: 0, size: [1e5, 1e5] }), /y.*(large|limit)/);
  await assert.rejects(model.predict({ at: 0.5, size: [1, 1] }), /input at: 0.5 is no int32/);
  assert.deepEqual([...(await model.predict({ at: 2, size: [1, 2] })).y.data], [7, 7]);
});

/** Runs `body` in a Node of its own, which has `load` and the model's `folder`, and gives what it returns. */
function inFreshNode(folder, body, before = '') {
  const script = `${before}; const { load } = await import(${JSON.stringify(pathToFileURL(`${PACKAGE}/index.mjs`))});
    console.log(JSON.stringify(await (${body})(load, ${JSON.stringify(folder)})));`;
  const { stdout, stderr } = spawnSync(process.execPath, ['--expose-gc', '--input-type=module', '--eval', script], { encoding: 'utf8' });
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

const WATCH_MEMORIES = `globalThis.memories = [];
  WebAssembly.Memory = new Proxy(WebAssembly.Memory, { construct: (Memory, args) => memories[memories.push(new WeakRef(new Memory(...args))) - 1].deref() })`;

for (const source of ['control/tables.pb', 'keras/recurrent_keras2.h5']) {
  test(`the memory of ${source} stays flat over 10,000 predictions and 100 loads`, t => {
    const folder = converted(t, recorded(source), ...(source.endsWith('.pb') ? ['--outputs=out0,out1,out2,out3'] : []), '--loader');
    const { sizes, alive } = inFreshNode(folder, async (load, where) => {
      const { memories, gc } = globalThis, model = await load(where), inputs = model.exampleInputs(), found = [];
      for (let run = 1; run <= 10_000; run++) {
        await model.predict(inputs);
        if (run === 100 || run === 10_000) found.push(memories[0].deref().buffer.byteLength);
      }
      const disposed = [];
      for (let i = 0; i < 100; i++) await disposed[disposed.push(await load(where)) - 1].dispose();
      await new Promise(resolve => setTimeout(resolve));
      gc();
      return { sizes: found, alive: memories.filter(memory => memory.deref()).length, kept: disposed.length };
    }, WATCH_MEMORIES);
    assert.equal(sizes[1], sizes[0]);
    assert.ok(alive <= 2, `${alive} memories are alive`);
  });
}

test('the build without relaxed SIMD gives the recorded outputs too', () => {
  const withoutIt = 'data:text/javascript,WebAssembly.validate = () => false';
  const run = spawnSync(process.execPath, ['--import', withoutIt, 'tests/tfjs/cases.mjs', '--on=converted-runtime',
    `--runtime=${PACKAGE}/index.mjs`, '--match=^(nn|matmul|tuning|recipes)/'], { encoding: 'utf8' });
  assert.equal(run.status, 0, run.stdout);
});
