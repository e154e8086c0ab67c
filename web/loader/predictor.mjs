// What `load` gives. An engine, TF.js or tf2js/runtime, is { run(values), dispose(), tfjsModel? }.
import { STORAGE, isList, naming, product } from './common.mjs';
import { isImage } from './images.mjs';
import { withClasses } from './results.mjs';
import { normalize } from './values.mjs';

export class Model {
  #spec;
  #engine;
  #state = new Map();
  #queue = Promise.resolve();
  #isDisposed = false;

  constructor(spec, engine) {
    this.#spec = spec;
    this.#engine = engine;
    this.tfjsModel = engine.tfjsModel;
    ({ inputs: this.inputs, outputs: this.outputs, labels: this.labels } = spec);
  }

  async predict(given, { top = 5 } = {}) {
    if (this.#isDisposed) throw new Error('the model has been disposed of');
    const values = this.#read(given);
    values.catch(() => {}); // It is awaited, and reported, in its turn.
    return this.#inTurn(async () => this.#run(await values, top));
  }

  reset() {
    return this.#inTurn(() => this.#state.clear());
  }

  async dispose() {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    await this.#inTurn(() => this.#engine.dispose());
  }

  /** Calls share the state, and the engine, so they run one after another. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.then(() => {}, () => {});
    return result;
  }

  async #read(given) {
    const { inputs } = this.#spec, names = inputs.map(input => input.name);
    const isBare = typeof given !== 'object' || isList(given) || isImage(given);
    const stray = isBare ? 'without a name' : Object.keys(given).find(name => !names.includes(name));
    if (stray !== undefined) throw new Error(`there is no input ${stray}; pass { ${names.join(', ')} }`);
    return Promise.all(inputs.map(input => (Object.hasOwn(given, input.name) && given[input.name] !== undefined
      ? naming(`input ${input.name}`, () => normalize(given[input.name], input)) : undefined)));
  }

  /** The value of an input that the caller left out. */
  #carried({ name, dtype, shape: declared, state, isUnused }) {
    if (this.#state.has(name)) return this.#state.get(name);
    if (!state?.values && !isUnused) throw new Error(`input ${name} is missing`);
    const { shape, values } = state?.values ? state : { shape: (declared ?? []).map(size => size ?? 1), values: [dtype === 'string' ? '' : 0] };
    const length = product(shape) * (dtype === 'complex64' ? 2 : 1);
    return { shape, data: STORAGE[dtype].from({ length }, (_, i) => values[i % values.length]) };
  }

  async #run(values, top) {
    const { inputs, outputs, labels } = this.#spec;
    const plain = await this.#engine.run(inputs.map((input, i) => values[i] ?? this.#carried(input)));
    for (const { name, state } of inputs.filter(input => input.state)) {
      this.#state.set(name, structuredClone(plain[state.output]));
    }
    return Object.fromEntries(outputs.map((output, i) => [output.name, withClasses(plain[i], output, labels, top)]));
  }
}
