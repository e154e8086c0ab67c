// Shapes, dtypes and errors, for the other parts of the loader.

export const product = sizes => sizes.reduce((a, b) => a * b, 1);
export const showShape = shape => `[${shape.map(size => size ?? '?').join(',')}]`;
export const fits = (shape, wanted) => !wanted ||
  (shape.length === wanted.length && wanted.every((size, i) => size === null || size === shape[i]));

// Specifiers that are not literals keep bundlers from looking for Node's modules.
export const importFromNode = name => import(/* webpackIgnore: true */ /* @vite-ignore */ `${name}`);

export const STORAGE = { float32: Float32Array, complex64: Float32Array, int32: Int32Array, bool: Uint8Array, string: Array };
/** @type {(value: any) => boolean} */
export const isList = value => Array.isArray(value) || ArrayBuffer.isView(value);

/** Puts a file's or an input's name in front of the error, unless the caller asked to stop. */
export async function naming(name, work) {
  try {
    return await work();
  } catch (cause) {
    if (!(cause instanceof Error) || /^(Abort|Timeout)Error$/.test(cause.name)) throw cause;
    throw new Error(`${name}: ${cause.message}`, { cause });
  }
}

export function joined(chunks) {
  const whole = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let end = 0;
  for (const chunk of chunks) whole.set(chunk, (end += chunk.length) - chunk.length);
  return whole;
}
