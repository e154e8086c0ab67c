// What `load` gives. An engine, TF.js or tf2js/runtime, is { run(values, asTensors), dispose(), tf?, tfjsModel?, trials? }.
import { isList, naming } from './common.mjs';
import { recycle } from './images.mjs';
import { predictOptions } from './options.mjs';
import { isImage } from './pixels.mjs';
import { interpret } from './results.mjs';
import { fromUsersTensor, isTensor } from './tensors.mjs';
import { exampleValues, normalize, repeated, zerosFor } from './values.mjs';

const release = values => values.forEach(value => value?.tensor?.dispose());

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
    this.backend = engine.tf?.getBackend() ?? 'tf2js';
    this.trials = engine.trials ?? [];
    this.inputs = spec.inputs;
    this.outputs = spec.outputs;
    this.labels = spec.labels;
  }

  async predict(given, options = {}) {
    this.#checkAlive();
    const chosen = predictOptions(options);
    if (chosen.tensors && !this.#engine.tf) throw new Error('tf2js/runtime gives no TF.js tensors; leave the option tensors out');
    const reading = this.#read(given);
    reading.catch(() => {}); // It is awaited, and reported, in its turn.
    return this.#inTurn(async () => {
      const values = await reading;
      return this.#run(values, chosen).finally(() => release(values));
    });
  }

  async warmUp() {
    this.#checkAlive();
    await this.#inTurn(() => this.#engine.run(exampleValues(this.#spec)));
  }

  exampleInputs() {
    const values = exampleValues(this.#spec);
    return Object.fromEntries(this.#spec.inputs.flatMap(({ name, state }, i) => (state ? [] : [[name, values[i]]])));
  }

  reset() {
    return this.#inTurn(() => this.#state.clear());
  }

  async dispose() {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    await this.#inTurn(() => this.#engine.dispose());
  }

  #checkAlive() {
    if (this.#isDisposed) throw new Error('the model has been disposed of');
  }

  /** Calls share the state, and the engine, so they run one after another. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.then(() => {}, () => {});
    return result;
  }

  async #read(given) {
    const { inputs } = this.#spec, names = inputs.map(input => input.name);
    const isBare = typeof given !== 'object' || isList(given) || isImage(given) || isTensor(given);
    const stray = isBare ? 'without a name' : Object.keys(given).find(name => !names.includes(name));
    if (stray !== undefined) throw new Error(`there is no input ${stray}; pass { ${names.join(', ')} }`);

    const readOne = (value, input) => (isTensor(value) || isTensor(value?.pixels) ? fromUsersTensor(this.#engine.tf, value, input) : normalize(value, input));
    const outcomes = await Promise.allSettled(inputs.map(input => (Object.hasOwn(given, input.name) && given[input.name] !== undefined
      ? naming(`input ${input.name}`, () => readOne(given[input.name], input)) : undefined)));
    const values = outcomes.map(outcome => outcome['value']), failure = outcomes.find(outcome => outcome.status === 'rejected');
    if (!failure) return values;
    release(values);
    throw failure.reason;
  }

  /** The value of an input that the caller left out. */
  #carried(input) {
    const { name, dtype, state, isUnused } = input;
    if (this.#state.has(name)) return this.#state.get(name);
    if (!state?.values && !isUnused) throw new Error(`input ${name} is missing`);
    return state?.values ? repeated(state, dtype) : zerosFor(input);
  }

  async #run(given, options) {
    const { inputs, outputs } = this.#spec, values = inputs.map((input, i) => given[i] ?? this.#carried(input));
    const results = await this.#engine.run(values, options.tensors);
    for (const { name, state } of inputs.filter(input => input.state)) {
      const result = results[state.output];
      this.#state.set(name, { shape: [...result.shape], data: (options.tensors ? await result.data() : result.data).slice() });
    }
    if (!options.tensors) {
      values.forEach(recycle); // A tensor that is handed out might still share them.
      interpret(results, this.#spec, values, options);
    }
    return Object.fromEntries(outputs.map((output, i) => [output.name, results[i]]));
  }
}
