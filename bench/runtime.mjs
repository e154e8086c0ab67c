// tf2js/runtime against TF.js's wasm back end and LiteRT.js, on one thread with a batch of 1.
import fs from 'node:fs';
import path from 'node:path';
import zlib from 'node:zlib';
import esbuild from 'esbuild';
import { program } from '../tests/cli/tool.mjs';
import { launchChromium, serve } from '../tests/tfjs/runtimes.mjs';
import { NETWORKS, arraysOf, checked, convertInto, feedsOf, geometricMean, inTfjsWasm, raceInTurn } from './latency.mjs';
import { atLeast, atMost, figure, findModels, median, row, table, timed, work } from './measure.mjs';

const RUNTIME = path.join(path.dirname(program), 'runtime/package');
const PEERS = ['runtime', 'litert', 'tfjs'];
/** TF.js runs what RELEASE wrote, if that is given. */
const earlier = process.env.RELEASE ?? program;

async function inRuntime(model, folder) {
  const loaded = await (await import(path.join(RUNTIME, 'index.mjs'))).load(path.join(work, folder)), feeds = arraysOf(model);
  const predict = () => loaded.predict(feeds).then(results => model.outputs.map(([name]) => results[name]));
  return checked(model, { predict, dispose: () => loaded.dispose() });
}

export async function runtime() {
  table('Warm ms in Node', 'Model', "TF.js's wasm", 'tf2js/runtime', 'Times as fast');
  if (!fs.existsSync(RUNTIME)) return console.log('skipped: it needs `make runtime`');
  const gains = [];
  for (const model of findModels(...NETWORKS)) {
    const [ours, theirs] = await raceInTurn([await inRuntime(model, convertInto('ours', program, model)),
      await inTfjsWasm(model, convertInto('then', earlier, model))]);
    gains.push(ours.gain);
    row(model.name, figure(theirs.ms), figure(ours.ms), atLeast(ours.gain, 1));
  }
  row('Geometric mean', '', '', atLeast(geometricMean(gains), 2.5));
}

function stageSite(models) {
  fs.symlinkSync(RUNTIME, path.join(work, 'runtime'));
  fs.symlinkSync(path.resolve('node_modules'), path.join(work, 'node_modules'));
  fs.copyFileSync('bench/runtime_page.mjs', path.join(work, 'page.mjs'));
  esbuild.buildSync({ entryPoints: ['@litertjs/core'], bundle: true, format: 'esm', outfile: path.join(work, 'litert.mjs') });
  for (const model of models) {
    convertInto(`ours-${model.name}`, program, model);
    convertInto(`then-${model.name}`, earlier, model);
    timed(process.env.PYTHON ?? 'python3', ['-B', 'bench/make_tflite.py', model.folder, path.join(work, `${model.name}.tflite`)]);
  }
}

/** Starts the peers in a page with empty caches. Gives that, and each one's time to its first prediction. */
async function visit(browser, origin, model, peers) {
  const page = await browser.newPage(), times = [];
  await page.goto(origin);
  for (const peer of peers) {
    const { ms, values } = await page.evaluate(async args => (await import('/page.mjs')).start(...args), [peer, model.name, feedsOf(model)]);
    await checked(model, { predict: () => [{ data: values }] });
    times.push(ms);
  }
  return { page, times };
}

async function firstPredictions(browser, origin, model) {
  const rounds = [];
  for (let i = 0; i < 5; i++) {
    for (const peer of PEERS) {
      const { page, times: [ms] } = await visit(browser, origin, model, [peer]);
      await page.close();
      (rounds[i] ??= []).push(ms);
    }
  }
  return PEERS.map((_, i) => median(rounds.map(round => round[i])));
}

export async function runtimeInPage() {
  table('Milliseconds in Chromium: ours / LiteRT.js / TF.js', 'Model', 'Warm', 'Times as fast as LiteRT.js', 'First prediction', 'Over the sooner peer');
  if (!fs.existsSync(RUNTIME)) return console.log('skipped: it needs `make runtime`');
  const models = findModels('mobilenet_v2', 'bert_small', 'unet'), fetched = new Set(), gains = [];
  stageSite(models);
  const [browser, server] = [await launchChromium(), await serve(work, name => fetched.add(name))];
  for (const model of models) {
    const first = await firstPredictions(browser, server.origin, model);
    const { page } = await visit(browser, server.origin, model, PEERS);
    const rounds = await page.evaluate(async () => (await import('/page.mjs')).race(6));
    await page.close();
    gains.push(median(rounds.map(round => round.litert / round.runtime)));
    row(model.name, PEERS.map(peer => figure(median(rounds.map(round => round[peer])))).join(' / '), figure(gains.at(-1)),
      first.map(figure).join(' / '), atMost(first[0] / Math.min(...first.slice(1)), 1));
  }
  row('Geometric mean', '', atLeast(geometricMean(gains), 1), '', '');
  await browser.close();
  server.close();
  const bytes = [...fetched].filter(name => name.startsWith('/runtime/')).map(name => zlib.gzipSync(fs.readFileSync(path.join(work, name))).length);
  return console.log(`\nThe page downloads ${atMost(bytes.reduce((a, b) => a + b) / 1000, 330)} kB of tf2js/runtime, gzipped.`);
}
