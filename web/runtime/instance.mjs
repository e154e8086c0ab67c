// An instance of the executor, with what packaging/wasm/runtime imports. Each model has its own, so
// that a failure harms no other, and so that disposing of it gives all its memory back.

const FIRST_PAGES = 64, MOST_PAGES = 65536, FEWEST_MOST_PAGES = 4096;
const decoder = new TextDecoder('utf-8', { ignoreBOM: true }), encoder = new TextEncoder();

// A thread only computes, so it imports nothing but the means to wait.
const THREAD_SOURCE = `onmessage = async ({ data: { module, memory, start, stack } }) => {
  const word = address => [new Int32Array(memory.buffer, address >>> 0, 1), 0];
  const host = { memory, host_wait: (at, value) => Atomics.wait(...word(at), value), host_wake: at => Atomics.notify(...word(at)) };
  const env = new Proxy(host, { get: (_, name) => host[name] ?? (() => { throw new Error(name); }) });
  const { exports } = await WebAssembly.instantiate(module, { env, wasi_snapshot_preview1: env });
  exports.__stack_pointer.value = stack;
  try {
    exports.thread_main(start);
  } finally {
    exports.thread_failed();
  }
};`;

/** Shared memory is reserved whole, and a phone may not have 4 GiB of addresses to spare. */
function newMemory(shared, maximum = MOST_PAGES) {
  try {
    return new WebAssembly.Memory({ initial: FIRST_PAGES, maximum, shared });
  } catch (error) {
    if (maximum <= FEWEST_MOST_PAGES) throw error;
    return newMemory(shared, maximum / 2);
  }
}

export class Executor {
  /** @type {any} */
  exports;
  /** The shards by path, while the model loads. */
  files = new Map();
  #module;
  #memory;
  #workers = [];

  static async start({ module, isShared }) {
    const executor = new Executor(module, isShared), host = executor.#imports();
    const env = new Proxy(host, { get: (_, name) => host[name] ?? (() => { throw new Error(`the executor failed in ${String(name)}`); }) });
    executor.exports = (await WebAssembly.instantiate(/** @type {WebAssembly.Module} */ (module), { env, wasi_snapshot_preview1: env })).exports;
    executor.exports.__wasm_call_ctors();
    return executor;
  }

  constructor(module, isShared) {
    this.#module = module;
    this.#memory = newMemory(isShared);
  }

  /** A view lasts only until the next call into the executor, which may grow the memory. */
  view(Type, address, length) {
    return new Type(this.#memory.buffer, address >>> 0, length);
  }

  /** Gives the address of a copy with a zero after it, which the executor takes over. */
  put(bytes) {
    const address = this.exports.allocate(bytes.length + 1);
    this.view(Uint8Array, address, bytes.length).set(bytes);
    return address;
  }

  putText(text) {
    const bytes = encoder.encode(text);
    return [this.put(bytes), bytes.length];
  }

  text(address, length = this.view(Uint8Array, address).indexOf(0)) {
    return decoder.decode(this.view(Uint8Array, address, length).slice());
  }

  stop() {
    for (const worker of this.#workers.splice(0)) worker.terminate();
  }

  /** A thread that cannot start, as under a strict Content-Security-Policy, leaves its share to the others. */
  #startThread(start, stack) {
    const url = URL.createObjectURL(new Blob([THREAD_SOURCE], { type: 'text/javascript' }));
    try {
      this.#workers.push(new Worker(url));
      this.#workers.at(-1).postMessage({ module: this.#module, memory: this.#memory, start, stack });
      return true;
    } catch {
      return false;
    } finally {
      URL.revokeObjectURL(url);
    }
  }

  #imports() {
    const file = path => this.files.get(this.text(path));
    return {
      memory: this.#memory,
      host_file_size: path => file(path)?.length ?? -1,
      host_read_file: (path, offset, size, to) => this.view(Uint8Array, to, size).set(file(path).subarray(offset, offset + size)),
      host_replace: (text, size, pattern, rewrite, isGlobal, resultSize) => {
        const [address, length] = this.putText(this.text(text, size).replace(new RegExp(this.text(pattern), isGlobal ? 'g' : ''), this.text(rewrite)));
        this.view(Uint32Array, resultSize, 1)[0] = length;
        return address;
      },
      host_out_of_memory: () => { throw new Error("the model needs more memory than this device gives WebAssembly, which is 4 GiB at most"); },
      host_start_thread: (start, stack) => this.#startThread(start, stack),
      host_wait() {}, // A page's own thread may not block, so it spins.
      host_wake: address => Atomics.notify(this.view(Int32Array, address, 1), 0),
      EVP_DecodeBlock: (to, digits, length) => {
        const text = this.text(digits, length);
        if (/[^A-Za-z0-9+/]/.test(text)) return -1;
        const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
        this.view(Uint8Array, to, bytes.length).set(bytes);
        return bytes.length;
      },
    };
  }
}
