// Converts with --loader, and imports the module that this writes.
import { createRequire } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { writeGraph } from './graph_text.mjs';
import { scratch, tf2js } from './tool.mjs';

export const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
tf.env().set('IS_TEST', true); // Silences its advice to install tfjs-node.

export async function convert(t, source, ...args) {
  const folder = scratch(t);
  tf2js('convert', source, folder, '--loader', ...args);
  return { folder, ...await import(pathToFileURL(path.join(folder, 'model.mjs'))) };
}

export const open = async (...args) => (await convert(...args)).load(undefined, { tf });
export const negation = (t, shape, type) => writeGraph(scratch(t), g => g.op('Neg', [g.input('x', shape, type)], { name: 'y' }));
