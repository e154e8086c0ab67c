// The page's fields. Each is { name, view, sample(), value() }, and a picture's has `image` too.
import { product, showShape } from '../loader/common.mjs';
import { card, element } from './dom.mjs';

const SAMPLE_SIDE = 224, SAMPLE_WORDS = ['hello', 'world'];

function drawSample() {
  const canvas = element('canvas', { width: SAMPLE_SIDE, height: SAMPLE_SIDE }), context = canvas.getContext('2d');
  const hue = 360 * Math.random(), middle = SAMPLE_SIDE / 2;
  context.fillStyle = `hsl(${hue} 45% 16%)`;
  context.fillRect(0, 0, SAMPLE_SIDE, SAMPLE_SIDE);
  context.fillStyle = `hsl(${hue + 150} 85% 72%)`;
  context.arc(middle, middle, middle * (0.45 + 0.2 * Math.random()), 0, 2 * Math.PI);
  context.fill();
  return canvas.toDataURL();
}

function imageField(input, onChange) {
  const image = element('img', { alt: 'The input image', src: drawSample() });
  // A file input takes drops by itself, so it is stretched over the whole area.
  const picker = element('input', { type: 'file', accept: 'image/*' });
  const hint = element('span', { className: 'note' }, 'Drop an image here, or click to choose one');
  const { batched, fit, range, rangeOrigin, mean, std } = input.image;
  const batch = (batched && input.shape[0]) || 1;
  let fileName;
  const show = url => {
    URL.revokeObjectURL(image.src);
    Object.assign(image, { src: url, hidden: false });
  };
  picker.onchange = () => {
    if (!picker.files[0]) return;
    fileName = picker.files[0].name;
    show(URL.createObjectURL(picker.files[0]));
    picker.value = '';
    onChange();
  };
  async function value() {
    await image.decode().catch(() => {
      image.hidden = true;
      throw new Error(`input ${input.name}: this browser cannot read ${fileName} as a picture. Choose a JPEG, PNG or WebP file.`);
    });
    return Array(batch).fill(image);
  }
  const how = { stretch: 'Stretched', crop: 'Cropped to the middle', letterbox: 'Padded with black' }[fit];
  const view = card(input, element('label', { className: 'drop' }, image, hint, picker), element('p', { className: 'note' },
    `${how} to fit, with pixels from ${range[0]} to ${range[1]}`,
    mean.some(Boolean) || std.some(value => value !== 1) ? `, minus ${mean.join(', ')}, over ${std.join(', ')}.` : '.',
    rangeOrigin === 'guessed' ? ' That range is a guess: if answers look wrong, convert with --image-range.' : ''));
  return { name: input.name, view, image, sample: () => show(drawSample()), value };
}

/** A string input has a text on each line or, where a row has several strings, that row's words. */
function readText(text, { shape: wanted }) {
  const shape = wanted ?? [null], rowLength = shape.length < 2 ? 1 : shape.slice(1).includes(null) ? null : product(shape.slice(1));
  if (shape.every(size => size === 1)) return text;

  const isOneRow = shape.length === 1 && shape[0] !== null, lines = text.trim().split('\n');
  if (rowLength === 1 && !isOneRow) return { data: lines, shape: [lines.length, ...shape.slice(1)] };

  const rows = (isOneRow ? [text.trim()] : lines).map(line => line.trim().split(/\s+/));
  const longest = Math.max(...rows.map(row => row.length)), length = (isOneRow ? shape[0] : rowLength) ?? longest;
  if (longest > length) throw new Error(`it takes at most ${length} words${isOneRow ? '' : ' on a line'}`);
  const data = rows.flatMap(row => Array.from({ length }, (_, i) => row[i] ?? ''));
  return shape.length === 2 ? { data, shape: [rows.length, length] } : data;
}

function readNumbers(text, { dtype, shape }) {
  const words = text.split(/[\s,;]+/).filter(Boolean), numbers = words.map(word => ({ true: 1, false: 0 })[word] ?? Number(word));
  if (words.length > 0 && !numbers.some(Number.isNaN)) return numbers;
  throw new Error(`it takes ${dtype} values${shape ? ` of shape ${showShape(shape)}` : ''}, as a list or as JSON` +
    `${dtype === 'int32' ? '; the model has no vocabulary to turn words into numbers' : ''}. "Run a sample" fills in an example.`);
}

function readTyped(text, input) {
  try {
    if (/^\s*[[{]/.test(text)) return JSON.parse(text);
  } catch {
    // Words may begin with a bracket.
  }
  try {
    return input.dtype === 'string' ? readText(text, input) : readNumbers(text, input);
  } catch (cause) {
    throw new Error(`input ${input.name}: ${/** @type {Error} */ (cause).message}`, { cause });
  }
}

/** `example` is { data, shape }. It is shown as plain text if that reads back with the same shape. */
function exampleText(input, { data, shape }) {
  const values = Array.from(data, (value, i) => (input.dtype === 'string' && !value ? SAMPLE_WORDS[i % 2] : value));
  const isPlain = input.dtype === 'string' ? shape.length < 2 || shape[0] === 1 && shape.length === 2
    : input.shape && input.shape.slice(1).filter(size => size === null).length <= 1;
  if (!isPlain) return JSON.stringify({ shape, data: values });
  return values.join(input.dtype !== 'string' ? ', ' : shape.length === 1 && !input.shape?.[0] ? '\n' : ' ');
}

function textField(input, example) {
  const box = element('textarea', { rows: 3, spellcheck: false, ariaLabel: input.name });
  const hint = input.dtype === 'string' ? 'Plain text, or JSON.' : 'Numbers with commas or spaces between them, or JSON.';
  const sample = () => (box.value = exampleText(input, example));
  sample();
  return { name: input.name, view: card(input, box, element('p', { className: 'note' }, hint)), sample, value: () => readTyped(box.value, input) };
}

export function fieldsFor(model, onChange) {
  const examples = model.exampleInputs();
  return model.inputs.filter(input => !input.state)
    .map(input => (input.image?.isEvident ? imageField(input, onChange) : textField(input, examples[input.name])));
}
