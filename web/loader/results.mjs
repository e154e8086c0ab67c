// Reads meaning into a model's outputs.
import { showShape } from './common.mjs';

function topClasses(scores, labels, count) {
  return Array.from(scores, (score, index) => ({ label: labels[index], index, score }))
    .sort((a, b) => b.score - a.score).slice(0, count);
}

export function withClasses(result, output, labels, count) {
  if (!output.classes) return result;
  const { shape, data } = result;
  if (shape.at(-1) !== labels.length) {
    throw new Error(`${output.name} has shape ${showShape(shape)}, but there are ${labels.length} labels`);
  }
  const tops = Array.from({ length: count > 0 ? data.length / labels.length : 0 },
    (_, row) => topClasses(data.subarray(row * labels.length, (row + 1) * labels.length), labels, count));
  return { ...result, top: tops[0] ?? [], tops };
}
