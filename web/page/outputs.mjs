// Shows a model's results.
import { byId, card, element } from './dom.mjs';

const SHOWN_VALUES = 24, MOST_OPENED_VALUES = 1e6, DRAWN_SIDE = 800;
const PALETTE = [[230, 25, 75], [0, 130, 200], [60, 180, 75], [245, 130, 48], [145, 30, 180], [0, 160, 160], [240, 50, 230], [170, 110, 40]];

const showNumber = value => (typeof value === 'number' ? String(Number(value.toPrecision(5))) : JSON.stringify(value));
const showShare = share => `${(100 * share).toFixed(1)}%`;
/** Each round of the palette is darker or lighter than the last. */
const colourOf = index => PALETTE[index % PALETTE.length].map(value => (value + 70 * Math.floor(index / PALETTE.length)) % 256);

function classList({ top, data }) {
  const areProbabilities = data.every(score => score >= 0 && score <= 1);
  const share = score => (areProbabilities ? score : Math.exp(score - top[0].score));
  return element('ol', {}, ...top.map(({ label, score }) => element('li', {},
    element('span', {}, label),
    element('span', {}, areProbabilities ? showShare(score) : showNumber(score)),
    element('div', { className: 'bar' }, element('div', { style: `width: ${100 * share(score)}%` })))));
}

function valueList({ data }) {
  const shown = Array.from(data.slice(0, SHOWN_VALUES), showNumber).join(', ');
  if (data.length <= SHOWN_VALUES || Array.isArray(data)) return element('pre', {}, shown, data.length > SHOWN_VALUES ? ', …' : '');
  const largest = data.reduce((best, value, i) => (value > data[best] ? i : best), 0);
  return element('pre', {}, `${shown}, …\nThe largest of ${data.length} is ${showNumber(data[largest])}, at ${largest}.`);
}

/** A canvas with the picture on it. `scale` turns the picture's pixels into the canvas's. */
function canvasOf(image, description) {
  const scale = DRAWN_SIDE / Math.max(image.naturalWidth, image.naturalHeight);
  const canvas = element('canvas', { width: Math.ceil(scale * image.naturalWidth), height: Math.ceil(scale * image.naturalHeight), role: 'img', ariaLabel: description });
  const context = canvas.getContext('2d');
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return { canvas, context, scale };
}

const legend = entries => element('ul', {}, ...entries.map(([colour, name, figure]) => element('li', {},
  element('span', {}, element('span', { className: 'swatch', style: colour ? `background: rgb(${colour})` : '' }), name), element('span', {}, figure))));

function drawnDetections(detections, image) {
  const { canvas, context, scale } = canvasOf(image, 'The picture with a box round each detection');
  Object.assign(context, { lineWidth: 4, font: '600 24px system-ui, sans-serif', textBaseline: 'top' });
  for (const { label, index, box } of [...detections].reverse()) {
    const [x, y, width, height] = [box.x, box.y, box.width, box.height].map(place => place * scale);
    const tagWidth = context.measureText(label).width + 12, left = Math.min(x - 2, canvas.width - tagWidth), top = Math.max(y - 30, 0);
    context.strokeStyle = context.fillStyle = `rgb(${colourOf(index)})`;
    context.strokeRect(x, y, width, height);
    context.fillRect(left, top, tagWidth, 30);
    context.fillStyle = 'white';
    context.fillText(label, left + 6, top + 4);
  }
  return canvas;
}

function detectionView({ detections }, image) {
  const where = ({ x, y, width, height }) => `${Math.round(width)}×${Math.round(height)} at ${Math.round(x)}, ${Math.round(y)}`;
  return [...(image ? [drawnDetections(detections, image)] : []), detections.length === 0 ? element('p', { className: 'note' }, 'Nothing was found with a score of 50% or more.')
    : legend(detections.map(({ label, index, score, box }) => [colourOf(index), `${label}, ${showShare(score)}`, where(box)]))];
}

/** Class 0 is nearly always the background, so it is left clear. */
function maskView({ classMap: { width, height, data, classes } }, image) {
  const tint = new ImageData(width, height), layer = element('canvas', { width, height });
  const colours = new Map(classes.filter(({ index }) => index > 0).map(({ index }) => [index, [...colourOf(index - 1), image ? 150 : 255]]));
  data.forEach((index, at) => colours.has(index) && tint.data.set(/** @type {number[]} */ (colours.get(index)), 4 * at));
  layer.getContext('2d').putImageData(tint, 0, 0);

  const drawn = image && canvasOf(image, 'The picture with a colour for each class');
  drawn?.context.drawImage(layer, 0, 0, drawn.canvas.width, drawn.canvas.height);
  return [drawn?.canvas ?? layer, legend(classes.map(({ label, index, share }) => [index > 0 && colourOf(index - 1), label, showShare(share)]))];
}

function save(name, { dtype, shape, data, detections }) {
  const finite = (_, value) => (typeof value === 'number' && !Number.isFinite(value) ? String(value) : value);
  const json = JSON.stringify({ dtype, shape, detections, data: Array.from(data) }, finite);
  const link = element('a', { href: URL.createObjectURL(new Blob([json], { type: 'application/json' })), download: `${name}.json` });
  link.click();
  URL.revokeObjectURL(link.href);
}

/** The values are spelled out only when it is opened, a row on each line. */
function allValues(name, result) {
  const { shape, data } = result, row = shape.at(-1) || 1, box = element('textarea', { rows: 8, readOnly: true, ariaLabel: `All values of ${name}` });
  const fill = () => (box.value ||= data.length > MOST_OPENED_VALUES ? 'They are too many to show here. Save them instead.'
    : Array.from(data, (value, i) => showNumber(value) + ((i + 1) % row ? ', ' : '\n')).join(''));
  return element('div', { className: 'more' },
    element('details', { ontoggle: fill }, element('summary', {}, data.length === 1 ? 'The value' : `All ${data.length.toLocaleString('en')} values`), box),
    element('button', { onclick: () => save(name, result), ariaLabel: `Save ${name} as JSON` }, 'Save'));
}

function viewOf(result, { role }, image) {
  if (result.detections) return detectionView(result, image);
  if (result.classMap) return maskView(result, image);
  return role ? [] : [result.top ? classList(result) : valueList(result)];
}

/** What a screen reader says of a result. */
function inWords(name, { detections, classMap, top, data }) {
  if (detections) return `${detections.length} found: ${detections.map(({ label }) => label).join(', ')}`;
  if (classMap) return classMap.classes.map(({ label, share }) => `${label} ${showShare(share)}`).join(', ');
  return `${name}: ${top?.[0]?.label ?? (data.length > 4 ? `${data.length} values` : Array.from(data, showNumber).join(', '))}`;
}

/** `image` is the picture that was fed, if one was. What can be drawn on it comes first. */
export function showOutputs(results, outputs, image) {
  const isDrawn = ({ name }) => Boolean(results[name].detections ?? results[name].classMap);
  const ordered = [...outputs].sort((a, b) => Number(isDrawn(b)) - Number(isDrawn(a)));
  byId('outputs').replaceChildren(...ordered.map(output => {
    const { name } = output, result = results[name];
    return card({ name, ...result }, ...viewOf(result, output, image), allValues(name, result));
  }));
  byId('announcement').textContent = ordered.filter(output => isDrawn(output) || !output.role).map(({ name }) => inWords(name, results[name])).join('. ');
}

export function clearOutputs(note) {
  byId('outputs').replaceChildren(element('p', { className: 'note' }, note));
  byId('announcement').textContent = '';
}
