// What Emscripten's NODERAWFS lacks or gets wrong. packaging/wasm/node_system.c is the C side.
/** @import { Instance } from '../lib/module.mjs' */
import fs from 'node:fs';
import { threadId } from 'node:worker_threads';

const IS_WINDOWS = process.platform === 'win32';
const LOCK_POLL_MILLISECONDS = 100;

/** The C code knows only one separator, and Windows takes either. @param {string} path */
export const withSlashes = path => (IS_WINDOWS ? path.replaceAll('\\', '/') : path);

/** @param {number} pid */
function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return /** @type {any} */ (error).code === 'EPERM';
  }
}

/**
 * Node has no flock, so the lock file is a queue: each conversion appends a line, and the first
 * whose process still runs has the lock.
 * @param {string} file
 */
function takeLock(file) {
  const own = `${process.pid} ${threadId}`;
  const queue = () => fs.readFileSync(file, 'utf8').split('\n').filter(Boolean);
  if (!queue().includes(own)) fs.appendFileSync(file, `${own}\n`);
  if (queue().find(line => isRunning(parseInt(line))) === own) return true;
  // WebAssembly can only sleep by spinning.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LOCK_POLL_MILLISECONDS);
  return false;
}

/** NTFS numbers its files beyond 2^53, where neighbours would become equal. @param {any} FS */
function keepFileNumbersApart(FS) {
  const { stat, fstat } = FS;
  const folded = (/** @type {fs.BigIntStats} */ { ino }) => ({ ino: Number(BigInt.asUintN(48, ino ^ (ino >> 48n << 32n))) });
  FS.stat = (/** @type {string} */ path, /** @type {boolean} */ isLink) =>
    Object.assign(stat(path, isLink), folded((isLink ? fs.lstatSync : fs.statSync)(path, { bigint: true })));
  FS.fstat = (/** @type {number} */ fd) => Object.assign(fstat(fd), folded(fs.fstatSync(FS.getStream(fd).nfd, { bigint: true })));
}

/** NODERAWFS would read a pipe by position, and close the process's standard streams. @param {any} FS */
function respectStreams(FS) {
  const { open, close } = FS;
  FS.close = (/** @type {{ fd: number }} */ stream) => stream.fd > 2 && close(stream);
  FS.open = (/** @type {unknown[]} */ ...args) => {
    const stream = open(...args), status = fs.fstatSync(stream.nfd);
    stream.seekable = status.isFile() || status.isDirectory();
    return stream;
  };
}

/**
 * @param {Instance} wasm
 * @param {boolean} isTerminal whether standard error is one
 */
export function attachSystem(wasm, isTerminal) {
  const { FS, ERRNO_CODES } = wasm;
  /** Gives the errno of what the work throws, or what it returns. @param {() => number | void} work */
  const errnoOf = work => {
    try {
      return work() ?? 0;
    } catch (error) {
      return ERRNO_CODES[/** @type {any} */ (error).code] ?? ERRNO_CODES.EIO;
    }
  };
  wasm.system = {
    isTerminal: () => isTerminal,
    lock: (/** @type {number} */ fd) => errnoOf(() => (takeLock(FS.getStream(fd).path) ? 0 : ERRNO_CODES.EWOULDBLOCK)),
    // Windows syncs neither a folder nor a file that is open only for reading.
    sync: (/** @type {number} */ fd) => {
      const errno = errnoOf(() => fs.fsyncSync(FS.getStream(fd).nfd));
      return IS_WINDOWS && errno === ERRNO_CODES.EPERM ? 0 : errno;
    },
    realPath: (/** @type {string} */ path, /** @type {(real: string) => void} */ deliver) =>
      errnoOf(() => deliver(withSlashes(fs.realpathSync(path)))),
  };
  respectStreams(FS);
  if (IS_WINDOWS) keepFileNumbersApart(FS);
}
