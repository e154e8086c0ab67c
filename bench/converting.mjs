// Conversion against the incumbent and against a plain copy, and the graphs that each writes.
import fs from 'node:fs';
import path from 'node:path';
import { program, readJson, tf2js, tf2jsJson } from '../tests/cli/tool.mjs';
import { Runtimes } from '../tests/tfjs/runtimes.mjs';
import { readTensor } from '../tests/tfjs/tensors.mjs';
import { feedsOf } from './latency.mjs';
import {
  atLeast, atMost, convertArgs, figure, findModels, median, medianSeconds, medianSecondsInTurn, peakMiB, row, table, timed, work,
} from './measure.mjs';

const CONVERTED_BY_BOTH = ['unet', 'bilstm', 'gru', 'ssd', 'audio_stft', 'mobilenet_v2', 'mobilenet_v3_small',
  'efficientnet_b0', 'resnet50', 'densenet121', 'vgg16'];
const incumbent = process.env.INCUMBENT ?? 'tensorflowjs_converter';
const incumbentSeconds = new Map();

/** Converts once, into work/theirs-NAME. Null where the incumbent is not installed. */
function runIncumbent(model) {
  if (!incumbentSeconds.has(model.name)) {
    const args = ['--input_format=tf_frozen_model', `--output_node_names=${model.outputs.map(([name]) => name)}`];
    const isThere = timed('sh', ['-c', 'command -v "$0" || true', incumbent]).stdout !== '';
    incumbentSeconds.set(model.name, isThere ? timed(incumbent, [...args, model.file, path.join(work, `theirs-${model.name}`)]).seconds : null);
  }
  return incumbentSeconds.get(model.name);
}

export function convert() {
  table('Seconds to convert', 'Model', 'Incumbent', 'Verified', 'Times as fast', 'Unverified', 'Times as fast');
  for (const model of findModels(...CONVERTED_BY_BOTH)) {
    const out = path.join(work, 'out');
    const verified = medianSeconds(3, program, convertArgs(model, out, '--require-verify'), out);
    const unverified = medianSeconds(3, program, convertArgs(model, out, '--no-verify'), out);
    const theirs = runIncumbent(model);
    row(model.name, theirs ? figure(theirs) : 'not installed', figure(verified), theirs ? atLeast(theirs / verified, 25) : '',
      figure(unverified), theirs ? atLeast(theirs / unverified, 100) : '');
  }
}

export function npm() {
  table('Seconds for a verified conversion by the npm package', 'Model', 'Native, one thread', 'npm', 'Ratio', 'Times as fast as the incumbent');
  const command = path.join(path.dirname(program), 'npm/node/cli.mjs'), out = path.join(work, 'out');
  if (!fs.existsSync(command)) return console.log('skipped: it needs `make npm`');
  delete process.env.NODE_EXTRA_CA_CERTS; // with which every start of Node parses certificates
  for (const model of findModels('mobilenet_v2', 'resnet50')) {
    const args = convertArgs(model, out, '--require-verify', '--threads=1');
    const [native, ours] = medianSecondsInTurn(11, [[program, args], [command, args]], out);
    const theirs = runIncumbent(model);
    row(model.name, figure(native), figure(ours), atMost(ours / native, 3), theirs ? atLeast(theirs / ours, 20) : 'not installed');
  }
}

/** RELEASE names the program of an earlier release. */
export function release() {
  table('Seconds for a verified conversion, against an earlier release', 'Model', 'Then', 'Now', 'Ratio');
  if (!process.env.RELEASE) return console.log('skipped: it needs RELEASE');
  const out = path.join(work, 'out');
  for (const model of findModels(...CONVERTED_BY_BOTH, 'bert_small', 'bert_base')) {
    const args = convertArgs(model, out);
    const [then, now] = medianSecondsInTurn(5, [[process.env.RELEASE, args], [program, args]], out);
    row(model.name, figure(then), figure(now), atMost(now / then, 1.5));
  }
}

export function copy() {
  table('Against copying and hashing', 'Model', 'Unverified / (cp + openssl)', 'check / openssl', 'Peak MiB unverified', 'Peak verified / model');
  for (const model of findModels('resnet50', 'vgg16')) {
    const [out, copied] = [path.join(work, 'out'), path.join(work, 'copy')];
    const plain = medianSeconds(5, 'cp', [model.file, copied], copied) + medianSeconds(5, 'openssl', ['dgst', '-sha256', model.file]);
    const ours = medianSeconds(5, program, convertArgs(model, out, '--no-verify'), out);
    const shards = fs.readdirSync(out).filter(name => name.endsWith('.bin')).map(name => path.join(out, name));
    const checking = medianSeconds(5, program, ['check', out, '--threads=2']) / medianSeconds(5, 'openssl', ['dgst', '-sha256', ...shards]);
    const lean = peakMiB(program, convertArgs(model, out, '--no-verify'));
    const full = peakMiB(program, convertArgs(model, out)) * 2 ** 20 / fs.statSync(model.file).size;
    const isLarge = model.name === 'vgg16';
    row(model.name, atMost(ours / plain, isLarge ? 1.5 : 2.5), atMost(checking, 1), atMost(lean, 128), isLarge ? atMost(full, 1.3) : figure(full));
  }
}

function countNodes(folder) {
  const { node, library } = readJson(work, folder, 'model.json').modelTopology;
  return [...node, ...(library?.function ?? []).flatMap(f => f.nodeDef ?? [])].filter(({ op }) => op !== 'Const').length;
}

/** The two take turns, so that a slow spell of the machine hits both. The first run of each is a warm-up. */
async function latencies(runtimes, model, backend, [turns, runs]) {
  const times = { ours: [], theirs: [] };
  for (let turn = 0; turn < turns; turn++) {
    for (const side of Object.keys(times)) {
      const { milliseconds } = await runtimes.predict(`${side}-${model.name}`, { backend, feeds: feedsOf(model), runs: runs + 1 })
        .catch(() => ({ milliseconds: [] }));
      times[side].push(...milliseconds.slice(1));
    }
  }
  return Object.values(times).map(list => (list.length > 0 ? figure(median(list)) : 'fails')).join(' / ');
}

/** Converts with both, into the folders ours-NAME and theirs-NAME. */
function modelsOfBoth() {
  const models = findModels(...CONVERTED_BY_BOTH).filter(runIncumbent);
  for (const model of models) tf2js(...convertArgs(model, path.join(work, `ours-${model.name}`), '--no-verify'));
  if (models.length === 0) console.log('skipped: it needs the incumbent');
  return models;
}

export function graph() {
  table("Graphs: ours / the incumbent's", 'Model', 'Nodes but Const', 'Bytes of model.json');
  for (const model of modelsOfBoth()) {
    const folders = [`ours-${model.name}`, `theirs-${model.name}`];
    const bytes = folders.map(folder => fs.statSync(path.join(work, folder, 'model.json')).size);
    row(model.name, folders.map(countNodes).join(' / '), bytes.join(' / '));
  }
}

/** `small` and `large` are [turns, runs in each turn]. */
async function inTfjs(backend, small, large) {
  table(`Warm ms in TF.js on ${backend}, for a batch of 1`, 'Model', "Ours / the incumbent's");
  const runtimes = await Runtimes.start(work, 600);
  for (const model of modelsOfBoth()) {
    row(model.name, await latencies(runtimes, model, backend, fs.statSync(model.file).size < 25e6 ? small : large));
  }
  await runtimes.stop();
}

export const wasm = () => inTfjs('wasm', [3, 8], [2, 3]);
export const webgl = () => inTfjs('webgl', [1, 3], [1, 1]);

export async function quantize() {
  table('--max-error 0.02', 'Model', 'Share of float32', 'Seconds / the incumbent\'s', 'Error in TF.js on other inputs');
  for (const model of findModels('mobilenet_v2')) {
    const start = performance.now();
    const { written, quantized } = tf2jsJson(...convertArgs(model, path.join(work, 'small'), '--max-error=0.02'));
    const seconds = (performance.now() - start) / 1000;
    const runtimes = await Runtimes.start(work);
    const feeds = Object.fromEntries(model.inputs.map(([name, file]) => [name, readTensor(file)]));
    const { outputs: [got] } = await runtimes.predict('small', { backend: 'wasm', feeds });
    await runtimes.stop();
    const want = readTensor(model.outputs[0][1]).values;
    const error = Math.max(...want.map((value, i) => Math.abs(value - got.values[i]))) / Math.max(...want.map(Math.abs));
    row(model.name, atMost(written.weight_bytes / quantized.float32_bytes, 0.3),
      runIncumbent(model) ? atMost(seconds / runIncumbent(model), 1) : `${figure(seconds)} s`, atMost(error, 0.02));
  }
}
