// Reads meaning into a model's outputs.
import { showShape } from './common.mjs';
import { detect } from './detections.mjs';
import { frameOf } from './images.mjs';
import { segment } from './masks.mjs';

function topClasses(scores, labels, count) {
  return Array.from(scores, (score, index) => ({ label: labels[index], index, score }))
    .sort((a, b) => b.score - a.score).slice(0, count);
}

/** A mask or a detector has so many rows that they are ranked only for whoever asks. */
function addClasses(result, output, labels, count) {
  const { shape, data } = result, rows = count > 0 ? data.length / labels.length : 0;
  if (shape.at(-1) !== labels.length) {
    throw new Error(`${output.name} has shape ${showShape(shape)}, but there are ${labels.length} labels`);
  }
  const rank = row => topClasses(data.subarray(row * labels.length, (row + 1) * labels.length), labels, count);
  const rankAll = () => Array.from({ length: rows }, (_, row) => rank(row));
  let tops;
  result.top = rows > 0 ? rank(0) : [];
  if (output.role) Object.defineProperty(result, 'tops', { get: () => (tops ??= rankAll()) });
  else result.tops = rankAll();
}

/** Where numbers were passed in place of pictures, the input is its own picture. */
function framesOf(inputs, values) {
  const takesPictures = inputs.map((input, i) => i).filter(i => inputs[i].image);
  const at = takesPictures.find(i => values[i].frames) ?? takesPictures.find(i => inputs[i].image.isEvident) ?? takesPictures[0];
  if (at === undefined) return Array(values[0]?.shape[0] ?? 1).fill(frameOf({ height: 1, width: 1 }));

  const { image } = inputs[at], { shape, frames } = values[at], sides = shape.slice(Number(image.batched) + Number(image.channelsFirst));
  return frames ?? Array(image.batched ? shape[0] : 1).fill(frameOf({ height: image.height ?? sides[0], width: image.width ?? sides[1] }));
}

/** Adds `top`, `detections` and `classMap` to the results, which are in the order of the outputs. */
export function interpret(results, { inputs, outputs, labels }, values, options) {
  const described = outputs.map((output, i) => ({ ...output, ...results[i] }));
  const frames = outputs.some(output => output.role) ? framesOf(inputs, values) : [];

  outputs.forEach((output, i) => {
    const result = results[i];
    if (output.classes) addClasses(result, output, labels, options.top);
    if (output.role === 'mask') {
      result.classMaps = segment(described[i], frames, labels);
      result.classMap = result.classMaps[0];
    } else if (output.role === 'boxes' || output.role === 'yolo') {
      const parts = output.role === 'yolo' ? [described[i]] : described.filter(part => part.role !== 'yolo');
      result.detectionsBySample = detect(Object.fromEntries(parts.map(part => [part.role, part])), frames, labels, options);
      result.detections = result.detectionsBySample[0] ?? [];
    }
  });
}
