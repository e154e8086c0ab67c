// Checks the options of `predict`, and applies those of `load` that describe the model.

const PREDICT_DEFAULTS = { top: 5, minScore: 0.5, maxOverlap: 0.5, maxDetections: 100, tensors: false };
const areNumbers = (list, ...lengths) => Array.isArray(list) && lengths.includes(list.length) && list.every(Number.isFinite);
const IMAGE_OPTIONS = {
  range: [list => areNumbers(list, 2), 'two numbers, such as [-1, 1]'],
  mean: [(list, channels) => areNumbers(list, channels), 'a number for each channel'],
  std: [(list, channels) => areNumbers(list, channels) && list.every(std => std > 0), 'a number above 0 for each channel'],
  fit: [fit => ['stretch', 'crop', 'letterbox'].includes(fit), "'stretch', 'crop' or 'letterbox'"],
  background: [list => areNumbers(list, 3), 'red, green and blue, such as [0, 0, 0]'],
};

function givenEntries(options, known, owner) {
  const entries = Object.entries(options).filter(([, value]) => value !== undefined);
  const stray = entries.find(([name]) => !Object.hasOwn(known, name))?.[0];
  if (stray === undefined) return entries;
  const hint = Object.hasOwn(IMAGE_OPTIONS, stray) ? `. For pictures, pass { image: { ${stray} } } to load` : '';
  throw new Error(`${owner} has no option ${stray}; it has ${Object.keys(known).join(', ')}${hint}`);
}

export function predictOptions(options) {
  const entries = givenEntries(options, PREDICT_DEFAULTS, 'predict');
  for (const [name, value] of entries) {
    const type = typeof PREDICT_DEFAULTS[name];
    if (typeof value !== type || Number.isNaN(value)) throw new Error(`the option ${name} must be a ${type}`);
  }
  return { ...PREDICT_DEFAULTS, ...Object.fromEntries(entries) };
}

function withImageOptions(input, options) {
  const entries = givenEntries(options, IMAGE_OPTIONS, 'image');
  for (const [name, value] of entries) {
    const [isRight, wanted] = IMAGE_OPTIONS[name];
    if (!isRight(value, input.image.channels)) throw new Error(`image.${name} must be ${wanted}`);
    if (input.dtype !== 'float32' && ['range', 'mean', 'std'].includes(name)) throw new Error(`image.${name} needs a float input, and ${input.name} is ${input.dtype}`);
  }
  return { ...input, image: { ...input.image, ...Object.fromEntries(entries), ...(options.range && { rangeOrigin: 'given' }) } };
}

function withLabels(outputs, labels) {
  if (!Array.isArray(labels) || !labels.every(label => typeof label === 'string')) throw new Error('labels must be a list of strings');
  const named = outputs.map(output => ({ ...output,
    classes: output.dtype === 'float32' && (output.shape?.at(-1) ?? (outputs.length === 1 && !output.role && labels.length)) === labels.length }));
  if (named.some(output => output.classes || output.role)) return named;
  throw new Error(`there are ${labels.length} labels, but no output has that many scores`);
}

/** The model's description, with `load`'s options `labels` and `image` in place of what it had. */
export function adjusted(spec, options) {
  const { labels, image } = options;
  const pictured = spec.inputs.filter(input => input.image), evident = pictured.filter(input => input.image.isEvident);
  const chosen = evident.length > 0 ? evident : pictured;
  if (image && chosen.length === 0) throw new Error('the option image is for a model that takes pictures');
  return { ...spec, inputs: spec.inputs.map(input => (image && chosen.includes(input) ? withImageOptions(input, image) : input)),
    ...(labels && { labels, outputs: withLabels(spec.outputs, labels) }) };
}
