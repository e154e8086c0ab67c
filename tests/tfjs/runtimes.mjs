// Runs a converted model in the unmodified TF.js runtime: cpu and wasm in Node, webgl in Chromium.
import { execSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import { createRequire } from 'node:module';
import path from 'node:path';
import { Worker, isMainThread, parentPort } from 'node:worker_threads';

const require = createRequire(import.meta.url);
const CONTENT_TYPES = { '.html': 'text/html', '.css': 'text/css', '.js': 'text/javascript', '.mjs': 'text/javascript', '.wasm': 'application/wasm' };

/** TF.js itself threw while it ran a model. Any other error is the harness's, or a timeout. */
export class TfjsThrew extends Error {}
/** WebGPU only warns of a shader that does not compile, and goes on with wrong numbers. */
export class ShaderFailed extends Error {}

export const isOnGpu = backend => backend === 'webgl' || backend === 'webgpu';

// Gives {outputs, milliseconds, kernels} or {thrown}. Also runs in the browser, so it refers to nothing outside itself.
async function predict(tf, { url, backend, layers, feeds, fetches, runs = 1 }) {
  if (!(await tf.setBackend(backend))) throw new Error(`TF.js has no ${backend} back end here`);
  const engine = tf.engine(), kernels = new Set();
  engine.runKernel = (name, ...args) => {
    kernels.add(name);
    return Object.getPrototypeOf(engine).runKernel.call(engine, name, ...args);
  };
  const model = await (layers ? tf.loadLayersModel(url) : tf.loadGraphModel(url));
  const toTensor = ({ values, shape, dtype }) => (dtype === 'complex64'
    ? tf.complex(...[0, 1].map(part => tf.tensor(values.filter((_, i) => i % 2 === part), shape)))
    : tf.tensor(values, shape, dtype));
  const milliseconds = [], { device } = tf.backend();
  device?.pushErrorScope('validation');
  let outputs, executed = false;
  try {
    for (let run = 0; run < runs; run++) {
      const inputs = Object.fromEntries(Object.entries(feeds).map(([name, t]) => [name, toTensor(t)]));
      const start = performance.now();
      executed = true;
      const results = [layers ? model.predict(Object.values(inputs)) : await model.executeAsync(inputs, fetches)].flat();
      outputs = [];
      for (const t of results) outputs.push({ dtype: t.dtype, shape: t.shape, values: Array.from(await t.data()) });
      milliseconds.push(performance.now() - start);
      tf.dispose([inputs, results]);
    }
    model.dispose();
  } catch (error) {
    // A wasm kernel that damages the heap may make only a later call throw.
    await device?.popErrorScope();
    if (executed) return { thrown: String(error?.message ?? error) };
    throw error;
  }
  return { outputs, milliseconds, kernels: [...kernels], shaderError: (await device?.popErrorScope())?.message };
}

if (!isMainThread) {
  console.warn = console.log = console.error = () => {};
  const tf = require('@tensorflow/tfjs');
  require('@tensorflow/tfjs-backend-wasm');
  parentPort.on('message', job => predict(tf, job).then(
    result => parentPort.postMessage({ result }),
    error => parentPort.postMessage({ error: String(error?.message ?? error) })));
}

/** Serves a folder on loopback. `onRequest` sees each path that is asked for. */
export async function serve(root, onRequest = () => {}, headers = {}) {
  const server = http.createServer((request, response) => {
    const name = path.normalize(decodeURIComponent(request.url.split('?')[0]));
    onRequest(name);
    response.setHeaders(new Map(Object.entries(headers)));
    if (name === '/') return response.end('<!doctype html>');
    response.setHeader('Content-Type', CONTENT_TYPES[path.extname(name)] ?? 'application/octet-stream');
    return fs.createReadStream(path.join(root, name)).on('error', () => response.writeHead(404).end()).pipe(response);
  });
  await new Promise(resolve => server.listen(0, '127.0.0.1', resolve));
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { origin: `http://127.0.0.1:${server.address().port}`, close };
}

export function launchChromium() {
  return require('playwright-core').chromium.launch({
    executablePath: process.env.CHROMIUM ??
      execSync('command -v chromium || command -v chromium-browser || command -v google-chrome').toString().trim(),
    args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-quic', '--no-first-run',
      '--disable-background-networking', '--disable-component-update', '--disable-sync',
      // The first gives WebGPU an adapter. Without Vulkan, dataSync() loses the device.
      '--enable-unsafe-webgpu', '--enable-features=Vulkan', '--use-vulkan=swiftshader'],
  });
}

export class Runtimes {
  /** Models are folders under `root`. */
  static async start(root, seconds = 120) {
    return Object.assign(new Runtimes(), { server: await serve(root), seconds });
  }

  /**
   * Gives {outputs, milliseconds, kernels} for job = {backend, feeds, fetches?, layers?, runs?}.
   * A failure may leave the runtime broken, so the next job gets a new one.
   */
  async predict(folder, job) {
    const full = { ...job, url: `${this.server.origin}/${folder}/model.json` };
    let timer;
    const late = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${this.seconds} s`)), this.seconds * 1000);
    });
    try {
      const result = await Promise.race([late, isOnGpu(job.backend) ? this.#inBrowser(full) : this.#inNode(full)]);
      if ('thrown' in result) throw new TfjsThrew(result.thrown);
      if (result.shaderError) throw new ShaderFailed(result.shaderError);
      return result;
    } catch (error) {
      if (!(error instanceof ShaderFailed) && !/not registered/.test(error.message)) await this.reset(job.backend);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async reset(backend) {
    if (isOnGpu(backend)) {
      await this.page?.close();
      this.page = undefined;
    } else {
      await this.worker?.terminate();
      this.worker = undefined;
    }
  }

  async stop() {
    await this.worker?.terminate();
    await this.browser?.close();
    this.server.close();
  }

  #inNode(job) {
    this.worker ??= new Worker(new URL(import.meta.url), { stderr: true });
    return new Promise((resolve, reject) => {
      this.worker.removeAllListeners('error').once('error', reject);
      this.worker.once('message', ({ result, error }) => (result ? resolve(result) : reject(new Error(error))));
      this.worker.postMessage(job);
    });
  }

  async #inBrowser(job) {
    this.browser ??= await launchChromium();
    if (!this.page) {
      this.page = await this.browser.newPage();
      await this.page.goto(this.server.origin);
      await this.page.addScriptTag({ path: require.resolve('@tensorflow/tfjs/dist/tf.min.js') });
      await this.page.addScriptTag({ path: require.resolve('@tensorflow/tfjs-backend-webgpu/dist/tf-backend-webgpu.min.js') });
      // By default TF.js computes small tensors on the CPU, and the shaders would go untested.
      await this.page.evaluate(forwards => {
        for (const flag of ['WEBGL_CPU_FORWARD', 'WEBGPU_CPU_FORWARD']) window.tf.env().set(flag, forwards);
      }, Boolean(process.env.CPU_FORWARD));
      await this.page.evaluate(`window.predict = ${predict}; 0`);
    }
    return this.page.evaluate(sent => window.predict(window.tf, sent), job);
  }
}
