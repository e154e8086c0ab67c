// Turns what the caller passes into { data, shape }.
import { STORAGE, fits, isList, product, showShape } from './common.mjs';
import { fromImages } from './images.mjs';
import { isImage } from './pixels.mjs';

const USUAL_SIDE = 224;

function flatten(value) {
  const shape = [];
  let level = [value];
  while (isList(level[0])) {
    const { length } = level[0];
    if (!level.every(row => isList(row) && row.length === length)) throw new Error('its rows differ in length');
    shape.push(length);
    level = level.length === 1 ? level[0] : level.flatMap(row => Array.from(row));
  }
  return { data: level, shape };
}

function toElement(value, dtype) {
  const number = typeof value === 'bigint' || typeof value === 'boolean' ? Number(value) : value;
  const isRight = { string: typeof value === 'string', int32: typeof number === 'number' && (number | 0) === number,
    bool: number === 0 || number === 1 }[dtype] ?? typeof number === 'number';
  if (isRight) return number;
  throw new Error(`${typeof value === 'string' ? JSON.stringify(value) : String(value)} is no ${dtype}`);
}

/** Always a copy, so that the caller may go on using its array. */
function store(values, dtype) {
  const isExact = dtype === 'int32' ? values instanceof Int32Array : STORAGE[dtype] === Float32Array && values instanceof Float32Array;
  return STORAGE[dtype].from(isExact ? values : Array.from(values, value => toElement(value, dtype)));
}

/** A sample may lack its batch axis, and a flat list may stand for any shape that its length settles. */
function guessShape(shape, wanted) {
  if (!wanted || shape.length === wanted.length) return shape;
  if (fits([1, ...shape], wanted) || shape.length > 1) return shape.length < wanted.length ? [1, ...shape] : shape;

  const count = product(shape), open = wanted.filter(size => size === null).length;
  const guess = count === 1 ? wanted.map(size => size ?? 1) : wanted.map((size, i) => size ?? (i === 0 && open > 1 ? 1 : null));
  if (guess.filter(size => size === null).length > 1) {
    throw new Error(`a flat list does not settle ${showShape(wanted)}; pass { data, shape }`);
  }
  const rest = Math.floor(count / product(guess.map(size => size ?? 1)));
  return guess.map(size => size ?? Math.max(rest, 1));
}

/** Any input value as { data, shape }. */
export async function normalize(value, input) {
  const { dtype, shape: wanted } = input, parts = dtype === 'complex64' ? 2 : 1;
  let data, shape, frames;

  if (isImage(value) || (Array.isArray(value) && value.length > 0 && value.every(isImage))) {
    ({ data, shape, frames } = await fromImages([value].flat(), input));
  } else if (isList(value?.data) && Array.isArray(value.shape)) {
    [data, shape] = [store(value.data, dtype), [...value.shape]];
  } else {
    const flat = flatten(value);
    if (parts === 2) flat.shape = [flat.data.length >> 1];
    [data, shape] = [store(flat.data, dtype), guessShape(flat.shape, wanted)];
  }
  if (!fits(shape, wanted)) throw new Error(`its shape must be ${showShape(wanted)}, not ${showShape(shape)}`);
  if (data.length !== parts * product(shape)) throw new Error(`${data.length} values do not make ${showShape(shape)}`);
  return { data, shape, frames };
}

/** model.json holds a value as its first few elements, which repeat. */
export function repeated({ shape, values }, dtype) {
  const data = new STORAGE[dtype](product(shape) * (dtype === 'complex64' ? 2 : 1));
  for (let i = 0; i < data.length; i++) data[i] = values[i % values.length];
  return { data, shape };
}

export function zerosFor({ dtype, shape, image }) {
  const open = axis => (image?.isEvident && (axis > 0 || !image.batched) ? USUAL_SIDE : 1);
  return repeated({ shape: (shape ?? []).map((size, axis) => size ?? open(axis)), values: [dtype === 'string' ? '' : 0] }, dtype);
}

/** A value for each input: the self-test's, which are known to work, else zeros. */
export const exampleValues = ({ inputs, selfTest }) => inputs.map((input, i) => (selfTest ? repeated(selfTest.inputs[i], input.dtype) : zerosFor(input)));
