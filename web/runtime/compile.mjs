// Picks and compiles the executor. Its builds are gzipped into scripts, which every bundler can take.
import { importFromNode } from '../loader/common.mjs';

// A module whose one function does f32x4.relaxed_madd.
const RELAXED_SIMD_PROBE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0,
  10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11);
const compilations = new Map();

async function hasRelaxedSimd() {
  if (globalThis['process']?.version?.startsWith('v20.')) {
    (await importFromNode('node:v8')).setFlagsFromString('--experimental-wasm-relaxed-simd');
  }
  return WebAssembly.validate(RELAXED_SIMD_PROBE);
}

/** A build imports a shared memory. One flag, just after the import's name, makes that a plain one. */
function unshareMemory(bytes) {
  const name = '\x06memory\x02';
  bytes[String.fromCharCode(...bytes.subarray(0, 4096)).indexOf(name) + name.length] &= ~2;
}

async function compileBuild(isShared) {
  const build = await (await hasRelaxedSimd() ? import('./relaxed.mjs') : import('./simd.mjs'));
  const text = atob(build.default), packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);

  const inflater = new DecompressionStream('gzip'), writer = inflater.writable.getWriter();
  writer.write(packed).then(() => writer.close());
  const bytes = new Uint8Array(await new Response(inflater.readable).arrayBuffer());
  if (!isShared) unshareMemory(bytes);
  return { module: await WebAssembly.compile(bytes), isShared };
}

export function compileExecutor(isShared) {
  if (!compilations.has(isShared)) {
    compilations.set(isShared, compileBuild(isShared).catch(cause => {
      compilations.delete(isShared);
      throw new Error(`tf2js/runtime cannot start, as it needs WebAssembly with SIMD: ${cause.message}`, { cause });
    }));
  }
  return compilations.get(isShared);
}
