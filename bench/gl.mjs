#!/usr/bin/env node
// Times a model on the GL executor, packed and unpacked, and on TF.js's webgl back end.
// Usage: node bench/gl.mjs MODEL [RUNS]
import { createRequire } from 'node:module';
import path from 'node:path';
import { tf2js, tf2jsJson } from '../tests/cli/tool.mjs';
import { launchChromium, serve } from '../tests/tfjs/runtimes.mjs';
import { mismatch, readTensor, writeTensor } from '../tests/tfjs/tensors.mjs';
import { median, work } from './measure.mjs';

const TFJS = createRequire(import.meta.url).resolve('@tensorflow/tfjs/dist/tf.min.js');
const TOLERANCE = 2e-3;
const LEAST_PACKING_GAIN = 1.4;

// Runs in the page. As in `tf2js run --repeat`, the first run compiles the shaders and is not timed.
async function timeInPage(runs) {
  const { tf } = window;
  if (!(await tf.setBackend('webgl'))) throw new Error('TF.js has no webgl back end here');
  const model = await tf.loadGraphModel('/model/model.json');
  const [inputNames, [outputName]] = [model.signature.inputs, model.signature.outputs].map(Object.keys);
  const feeds = model.inputs.map(({ dtype, shape: declared }, index) => {
    const shape = declared.map(size => Math.max(size, 1));
    const values = Array.from({ length: tf.util.sizeFromShape(shape) }, (_, i) => (dtype === 'float32' ? Math.sin(i) : 1));
    return { name: inputNames[index], dtype, shape, values };
  });
  const arrays = feeds.map(({ dtype, values }) => (dtype === 'float32' ? Float32Array : Int32Array).from(values));
  const milliseconds = [];
  let output;
  for (let run = 0; run <= runs; run++) {
    const start = performance.now();
    const inputs = feeds.map(({ shape, dtype }, i) => tf.tensor(arrays[i], shape, dtype));
    const results = [await model.executeAsync(inputs)].flat();
    const [values] = await Promise.all(results.map(result => result.data()));
    if (run > 0) milliseconds.push(performance.now() - start);
    output = { name: outputName, dtype: results[0].dtype, shape: results[0].shape, values: [...values] };
    tf.dispose([inputs, results]);
  }
  const { gl } = tf.backend().gpgpu;
  const renderer = gl.getParameter(gl.getExtension('WEBGL_debug_renderer_info').UNMASKED_RENDERER_WEBGL);
  return { feeds, output, milliseconds, renderer };
}

async function timeTfjs(runs) {
  const server = await serve(work);
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    await page.goto(server.origin);
    await page.addScriptTag({ path: TFJS });
    return await page.evaluate(timeInPage, runs);
  } finally {
    await browser.close();
    server.close();
  }
}

/** Feeds what TF.js was fed, and demands its answer. */
function timeExecutor(runs, { feeds, output }, ...options) {
  const fetched = path.join(work, 'output.npy');
  const fed = feeds.map((feed, i) => {
    const file = path.join(work, `input${i}.npy`);
    writeTensor(file, feed);
    return `--feed=${feed.name}=${file}`;
  });
  const report = tf2jsJson('run', path.join(work, 'model'), '--executor=gl', `--repeat=${runs}`,
    `--fetch=${output.name}=${fetched}`, ...fed, ...options);
  const why = mismatch(readTensor(fetched), output, TOLERANCE);
  if (why) throw new Error(`the GL executor and TF.js disagree: ${why}`);
  return report;
}

function showRow(name, milliseconds, renderer) {
  console.log(`${name.padEnd(20)}${milliseconds.toFixed(1).padStart(9)} ms  ${renderer}`);
}

function showRatio(name, ratio, least) {
  console.log(`${name}: ${ratio.toFixed(2)} times as fast (target ${least}: ${ratio >= least ? 'met' : 'MISSED'})`);
}

const [model, runs = '5'] = process.argv.slice(2);
if (!model || !/^[1-9]\d*$/.test(runs)) {
  console.error('usage: node bench/gl.mjs MODEL [RUNS]');
  process.exit(2);
}
tf2js('convert', model, path.join(work, 'model'), '--no-verify');
const tfjs = await timeTfjs(Number(runs));
const packed = timeExecutor(runs, tfjs);
const unpacked = timeExecutor(runs, tfjs, '--gl-unpacked');
console.log(`${model}: the median of ${runs} warm runs, with a batch of 1`);
showRow('TF.js webgl', median(tfjs.milliseconds), tfjs.renderer);
showRow('tf2js gl', packed.median_ms, packed.renderer);
showRow('tf2js gl, unpacked', unpacked.median_ms, unpacked.renderer);
showRatio('tf2js against TF.js', median(tfjs.milliseconds) / packed.median_ms, 1);
showRatio('Packed against unpacked', unpacked.median_ms / packed.median_ms, LEAST_PACKING_GAIN);
