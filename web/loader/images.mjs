// Resizes and scales pictures, to the same bits as src/data/pixels.c.
import { STORAGE, showShape } from './common.mjs';
import { readPixels } from './pixels.mjs';

const f32 = Math.fround;

/** Along one axis, `fromSize` pixels of the picture at `from` become `toSize` of the input's at `to`. */
function placeAxis(fit, { size, wanted }, { size: otherSize, wanted: otherWanted }) {
  const whole = { size, wanted, from: 0, fromSize: size, to: 0, toSize: wanted };
  if (fit === 'crop') {
    const fromSize = Math.max(Math.min(Math.floor(otherSize * wanted / otherWanted), size), 1);
    return { ...whole, from: (size - fromSize) >> 1, fromSize };
  }
  if (fit !== 'letterbox') return whole;
  const exact = f32(size / Math.max(f32(size / wanted), f32(otherSize / otherWanted)));
  return { ...whole, to: Math.max(Math.floor(f32(wanted - exact) / 2), 0), toSize: Math.max(Math.min(Math.floor(exact), wanted), 1) };
}

/** Where a picture lands in the input. Results are mapped back through it. */
export function frameOf(picture, fit, height = picture.height, width = picture.width) {
  const down = { size: picture.height, wanted: height }, across = { size: picture.width, wanted: width };
  return { y: placeAxis(fit, down, across), x: placeAxis(fit, across, down) };
}

/** Bilinear with half-pixel centres: each place blends the pixels `low` and `high`. */
function tapsOf({ from, fromSize, toSize }) {
  const low = new Int32Array(toSize), high = new Int32Array(toSize), weight = new Float32Array(toSize);
  for (let i = 0; i < toSize; i++) {
    const place = f32(f32((i + 0.5) * f32(fromSize / toSize)) - 0.5), below = Math.floor(place);
    [low[i], high[i], weight[i]] = [from + Math.max(below, 0), from + Math.min(Math.ceil(place), fromSize - 1), place - below];
  }
  return { low, high, weight };
}

function toGrey({ data, width, height }) {
  const grey = new Uint8Array(data.length);
  for (let at = 0; at < data.length; at += 4) grey[at] = (9797 * data[at] + 19234 * data[at + 1] + 3737 * data[at + 2]) >> 15;
  return { data: grey, width, height };
}

/** Resizes the row at `start` into `line`, from `at` on. */
function blendAcross(data, start, { low, high, weight }, channels, line, at) {
  for (let x = 0; x < weight.length; x++, at += channels) {
    const left = start + 4 * low[x], right = start + 4 * high[x], share = weight[x];
    line[at] = data[left] + (data[right] - data[left]) * share;
    if (channels === 1) continue;
    line[at + 1] = data[left + 1] + (data[right + 1] - data[left + 1]) * share;
    line[at + 2] = data[left + 2] + (data[right + 2] - data[left + 2]) * share;
    if (channels === 4) line[at + 3] = data[left + 3] + (data[right + 3] - data[left + 3]) * share;
  }
}

/** Blends one channel of two lines, and scales it. */
function blendDown(above, below, weight, channel, channels, { scale, shift }, out, at, step) {
  for (let i = channel; i < above.length; i += channels, at += step) out[at] = (above[i] + (below[i] - above[i]) * weight) * scale + shift;
}

/** For each channel, how a pixel from 0 to 255 becomes a value. */
export function scalingOf({ range, mean, std }) {
  const [low, high] = range.map(f32);
  return mean.map((_, c) => ({ scale: (high - low) / 255 / f32(std[c]), shift: (low - f32(mean[c])) / f32(std[c]) }));
}

function resize(picture, layout, frame, out) {
  const { channels, channelsFirst } = layout, { data, width: fromWidth } = channels === 1 ? toGrey(picture) : picture;
  const width = frame.x.wanted, height = frame.y.wanted, rows = tapsOf(frame.y), columns = tapsOf(frame.x);
  const [pixelStep, channelStep] = channelsFirst ? [1, height * width] : [channels, 1], scaling = scalingOf(layout);
  // Two rows that have been resized across are kept, since the lower one often serves again.
  const [black, ...lines] = Array.from({ length: 3 }, () => new Float64Array(width * channels)), rowInLine = [-1, -1];
  const lineOf = row => {
    if (rowInLine[row & 1] !== row) blendAcross(data, 4 * fromWidth * row, columns, channels, lines[row & 1], frame.x.to * channels);
    rowInLine[row & 1] = row;
    return lines[row & 1];
  };

  for (let y = 0; y < height; y++) {
    const at = y - frame.y.to, isBorder = at < 0 || at >= frame.y.toSize;
    const above = isBorder ? black : lineOf(rows.low[at]), below = isBorder ? black : lineOf(rows.high[at]);
    for (let c = 0; c < channels; c++) {
      blendDown(above, below, isBorder ? 0 : rows.weight[at], c, channels, scaling[c], out, y * width * pixelStep + c * channelStep, pixelStep);
    }
  }
}

/** The last picture's values. Fresh memory for each frame of a video would cost as much as resizing it. */
let spareValues;

export function recycle({ data, frames }) {
  if (frames && data instanceof Float32Array) spareValues = new WeakRef(data);
}

function takeValues(length) {
  const spare = spareValues?.deref();
  spareValues = undefined;
  return spare?.length === length ? spare : new Float32Array(length);
}

export function layoutOf({ image, dtype, shape }, count) {
  if (!image) throw new Error(`${dtype}${shape ? showShape(shape) : ''} cannot take an image`);
  if (!image.batched && count > 1) throw new Error('it takes one image at a time');
  return image;
}

export function shapeOfImages({ channels, channelsFirst, rank, batched }, count, { x, y }) {
  const withChannels = channelsFirst ? [channels, y.wanted, x.wanted] : [y.wanted, x.wanted, channels];
  const one = [[y.wanted * x.wanted * channels], [y.wanted, x.wanted], withChannels][rank - 1];
  return batched ? [count, ...one] : one;
}

/** Where the model leaves the size open, the first image sets it. */
export async function fromImages(images, input) {
  const layout = layoutOf(input, images.length), all = await Promise.all(images.map(image => readPixels(image, layout)));
  const height = layout.height ?? all[0].height, width = layout.width ?? all[0].width;
  const frames = all.map(picture => frameOf(picture, layout.fit, height, width));
  const size = height * width * layout.channels, data = takeValues(size * all.length);

  all.forEach((picture, i) => resize(picture, layout, frames[i], data.subarray(i * size)));
  return { data: input.dtype === 'float32' ? data : new STORAGE[input.dtype](data), shape: shapeOfImages(layout, all.length, frames[0]), frames };
}
