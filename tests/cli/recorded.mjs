// Helpers for the tests that copy, change and convert the recorded models.
import fs from 'node:fs';
import path from 'node:path';
import { scratch, tf2js } from './tool.mjs';

export const recorded = name => path.resolve('testdata/cases', name);

/** A copy of a recorded file or folder that the test may change. */
export function copyOf(t, name, as = path.basename(name)) {
  const copy = path.join(scratch(t), as);
  fs.cpSync(recorded(name), copy, { recursive: true });
  return copy;
}

export function fileWith(t, content, name = 'model.pb') {
  const file = path.join(scratch(t), name);
  fs.writeFileSync(file, content);
  return file;
}

/** The converted model.json, which has a digest of every shard. */
export function convertedText(t, model, ...args) {
  const out = scratch(t);
  tf2js('convert', model, out, ...args);
  return fs.readFileSync(path.join(out, 'model.json'), 'utf8');
}
