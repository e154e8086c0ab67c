// Tensors as {dtype, shape, values}, with NumPy's dtype names: their files, and comparing them.
import fs from 'node:fs';

const NPY_TYPES = {
  float32: ['<f4', Float32Array], float64: ['<f8', Float64Array], bool: ['|b1', Uint8Array],
  int8: ['|i1', Int8Array], int16: ['<i2', Int16Array], int32: ['<i4', Int32Array],
  uint8: ['|u1', Uint8Array], uint16: ['<u2', Uint16Array], uint32: ['<u4', Uint32Array],
  int64: ['<i8', BigInt64Array], uint64: ['<u8', BigUint64Array],
  complex64: ['<c8', Float32Array], complex128: ['<c16', Float64Array],
};

/** The dtype that stands for a TensorFlow dtype in TF.js. */
export function tfjsDtype(dtype) {
  if (dtype.includes('float')) return 'float32';
  if (dtype.includes('complex')) return 'complex64';
  return dtype.includes('int') ? 'int32' : dtype;
}

/** A tensor from a case file, where NaN and the infinities are strings. */
export function fromCase({ dtype, shape, values }) {
  return { dtype, shape, values: dtype === 'string' ? values : values.map(Number) };
}

export const extensionFor = tensor => (tensor.dtype === 'string' ? '.json' : '.npy');

export function writeTensor(file, { dtype, shape, values }) {
  if (dtype === 'string') return fs.writeFileSync(file, JSON.stringify({ shape, values }));
  const [descr, Type] = NPY_TYPES[dtype] ?? NPY_TYPES.float32;
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.map(n => `${n},`).join(' ')}), }`;
  const header = `${fields.padEnd(Math.ceil((fields.length + 11) / 64) * 64 - 11)}\n`;
  const prefix = Buffer.from([0x93, ...Buffer.from('NUMPY'), 1, 0, header.length & 255, header.length >> 8]);
  const body = Type.from(dtype.endsWith('int64') ? values.map(BigInt) : values);
  return fs.writeFileSync(file, Buffer.concat([prefix, Buffer.from(header), Buffer.from(body.buffer)]));
}

export function readTensor(file) {
  if (file.endsWith('.json')) return { dtype: 'string', ...JSON.parse(fs.readFileSync(file, 'utf8')) };
  const bytes = fs.readFileSync(file);
  const start = 10 + bytes.readUInt16LE(8);
  const header = bytes.toString('latin1', 10, start);
  const [dtype, [, Type]] = Object.entries(NPY_TYPES).find(([, [descr]]) => header.includes(`'${descr}'`));
  const shape = /'shape':\s*\(([^)]*)\)/.exec(header)[1].split(',').filter(s => s.trim()).map(Number);
  return { dtype, shape, values: Array.from(new Type(new Uint8Array(bytes.subarray(start)).buffer), Number) };
}

/** Null when `got` matches, else a sentence. Floats may be off by tolerance * (|want| + RMS). */
export function mismatch(got, want, tolerance) {
  if (String(got.shape) !== String(want.shape)) return `shape [${got.shape}], want [${want.shape}]`;
  if (tfjsDtype(got.dtype) !== tfjsDtype(want.dtype)) return `dtype ${got.dtype}, want ${want.dtype}`;
  if (got.values.length !== want.values.length) return `${got.values.length} values, want ${want.values.length}`;
  const inexact = /float|complex/.test(want.dtype);
  const finite = inexact ? want.values.filter(Number.isFinite) : [];
  const rms = Math.sqrt(finite.reduce((sum, v) => sum + v * v, 0) / (finite.length || 1));
  const agrees = (a, b) => a === b || Object.is(a, b) ||
    (inexact && Number.isFinite(b) && Math.abs(a - b) <= tolerance * (Math.abs(b) + rms));
  const bad = want.values.flatMap((b, i) => (agrees(got.values[i], b) ? [] : [i]));
  if (bad.length === 0) return null;
  return `${bad.length} of ${want.values.length} values differ; [${bad[0]}] is ${got.values[bad[0]]}, want ${want.values[bad[0]]}`;
}
