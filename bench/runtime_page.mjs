// Runs in the page of runtime.mjs. Each peer fetches its own scripts and the model, and gives its predict().

const script = src => new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement('script'), { src, onload, onerror })));

const PEERS = {
  async runtime(name, feeds) {
    const model = await (await import('/runtime/index.mjs')).load(`/ours-${name}/`, { cache: false });
    return async () => Object.values(await model.predict(feeds))[0].data;
  },
  async litert(name, feeds) {
    const { Tensor, loadAndCompile, loadLiteRt } = await import('/litert.mjs');
    await loadLiteRt('/node_modules/@litertjs/core/wasm/');
    const model = await loadAndCompile(`/${name}.tflite`, { accelerator: 'wasm' });
    return async () => {
      const inputs = Object.values(feeds).map(({ data, shape }) => new Tensor(data, shape));
      const outputs = await model.run(inputs), data = await outputs[0].data();
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return data;
    };
  },
  async tfjs(name, feeds) {
    for (const part of ['core', 'converter', 'backend-wasm']) await script(`/node_modules/@tensorflow/tfjs-${part}/dist/tf-${part}.min.js`);
    const { tf } = window;
    await tf.setBackend('wasm');
    const model = await tf.loadGraphModel(`/then-${name}/model.json`);
    return async () => tf.tidy(() => model.execute(Object.fromEntries(Object.entries(feeds).map(([key, { data, shape }]) => [key, tf.tensor(data, shape)]))).dataSync());
  },
};

const predictors = {};

/** Gives the milliseconds from nothing to the first prediction, and that prediction. */
export async function start(peer, name, tensors) {
  const feeds = Object.fromEntries(Object.entries(tensors).map(([key, { dtype, shape, values }]) =>
    [key, { shape, data: (dtype === 'float32' ? Float32Array : Int32Array).from(values) }]));
  const begin = performance.now();
  predictors[peer] = await PEERS[peer](name, feeds);
  const values = await predictors[peer]();
  return { ms: performance.now() - begin, values: Array.from(values) };
}

/** Gives rounds of milliseconds, with the started peers taking turns. */
export async function race(seconds) {
  const rounds = [];
  for (const end = performance.now() + 1000 * seconds; performance.now() < end;) {
    const round = {};
    for (const [peer, predict] of Object.entries(predictors)) {
      const begin = performance.now();
      await predict();
      round[peer] = performance.now() - begin;
    }
    rounds.push(round);
  }
  return rounds.slice(rounds.length >> 2);
}
