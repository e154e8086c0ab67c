// Runs hdf5.wasm on one file. See packaging/wasm/hdf5_main.c.

const STANDARD_OUTPUT = 1, NOT_SUPPORTED = 52, OUT_OF_MEMORY = 48; // the last two are WASI's errnos

class Exit extends Error {
  /** @param {number} status */
  constructor(status) {
    super();
    this.status = status;
  }
}

/**
 * The instance gets no files and no environment: it can only write its records.
 * @param {() => ArrayBuffer} memory
 * @param {Uint8Array[]} chunks
 * @returns {WebAssembly.Imports}
 */
function importsFor(memory, chunks) {
  /** @type {Record<string, (...args: number[]) => unknown>} */
  const provided = {
    fd_write(fd, vectors, count, written) {
      const list = new Uint32Array(memory(), vectors >>> 0, 2 * count);
      let total = 0;
      for (let i = 0; i < list.length; i += 2) {
        if (fd === STANDARD_OUTPUT) chunks.push(new Uint8Array(memory(), list[i], list[i + 1]).slice());
        total += list[i + 1];
      }
      new Uint32Array(memory(), written >>> 0, 1)[0] = total;
      return 0;
    },
    proc_exit(status) { throw new Exit(status); },
    environ_sizes_get(count, size) {
      for (const at of [count, size]) new Uint32Array(memory(), at >>> 0, 1)[0] = 0;
      return 0;
    },
    environ_get: () => 0,
  };
  /** @param {number} failure */
  const failing = failure => new Proxy(provided, { get: (_, name) => provided[String(name)] ?? (() => failure) });
  return { wasi_snapshot_preview1: failing(NOT_SUPPORTED), env: failing(-NOT_SUPPORTED) };
}

/**
 * Gives all that the scanner wrote, whether it finished, crashed or ran out of time; or null if it
 * ran out of memory.
 * @param {WebAssembly.Module} scanner
 * @param {Uint8Array} image
 * @param {number} mostDecoded
 * @param {(work: () => void) => void} within runs the work, and may stop it by throwing
 */
export function scanHdf5(scanner, image, mostDecoded, within = work => work()) {
  /** @type {Uint8Array[]} */
  const chunks = [];
  /** @type {any} */
  const exports = new WebAssembly.Instance(scanner, importsFor(() => exports.memory.buffer, chunks)).exports;
  exports._initialize();
  const copy = exports.malloc(image.length + 1) >>> 0;
  if (!copy) return null;
  new Uint8Array(exports.memory.buffer).set(image, copy);
  try {
    within(() => exports.scan(copy, image.length, mostDecoded));
  } catch (error) {
    // Any other ending leaves the records incomplete, which the reader reports as a damaged file.
    if (error instanceof Exit && error.status === OUT_OF_MEMORY) return null;
  }
  return chunks;
}
