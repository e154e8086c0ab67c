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

/** Resizes one channel of one row, which begins at `start`. */
function blendAcross(data, start, { low, high, weight }, line) {
  for (let x = 0; x < line.length; x++) {
    const left = data[start + 4 * low[x]];
    line[x] = left + f32((data[start + 4 * high[x]] - left) * weight[x]);
  }
}

/** `numbers` is a Float32Array, from which the compiler sees that all of this is float32 arithmetic. */
function blendDown(above, below, numbers, out, start, step) {
  const weight = numbers[0], low = numbers[1], scale = numbers[2], mean = numbers[3], std = numbers[4];
  for (let x = 0, at = start; x < above.length; x++, at += step) {
    const pixel = f32(above[x] + f32(f32(below[x] - above[x]) * weight));
    out[at] = f32(f32(f32(low + f32(pixel * scale)) - mean) / std);
  }
}

/** For each channel: a place for blendDown's weight, then how a pixel is scaled. */
function scalingOf({ channels, range, mean, std }) {
  const [low, high] = range.map(f32);
  return Array.from({ length: channels }, (_, c) => Float32Array.of(0, low, f32(high - low) / 255, mean?.[c] ?? 0, std?.[c] ?? 1));
}

function resize(picture, layout, frame, out) {
  const { channels, channelsFirst } = layout, { data, width: fromWidth } = channels === 1 ? toGrey(picture) : picture;
  const width = frame.x.wanted, height = frame.y.wanted, rows = tapsOf(frame.y), columns = tapsOf(frame.x);
  const [pixelStep, channelStep] = channelsFirst ? [1, height * width] : [channels, 1];
  const black = new Float32Array(width);
  // Two rows that have been resized across. The lower one often serves the next place too.
  const kept = Array.from({ length: 2 }, () => ({ row: -1, lines: Array.from({ length: channels }, () => new Float32Array(width)) }));
  const linesOf = row => {
    const slot = kept[row & 1];
    if (slot.row !== row) slot.lines.forEach((line, c) => blendAcross(data, 4 * fromWidth * row + c, columns, line.subarray(frame.x.to, frame.x.to + frame.x.toSize)));
    slot.row = row;
    return slot.lines;
  };
  const scaling = scalingOf(layout);

  for (let y = 0; y < height; y++) {
    const at = y - frame.y.to, isBorder = at < 0 || at >= frame.y.toSize;
    const [above, below] = isBorder ? [] : [linesOf(rows.low[at]), linesOf(rows.high[at])];
    scaling.forEach((numbers, c) => {
      numbers[0] = isBorder ? 0 : rows.weight[at];
      blendDown(above?.[c] ?? black, below?.[c] ?? black, numbers, out, y * width * pixelStep + c * channelStep, pixelStep);
    });
  }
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
  const size = height * width * layout.channels, data = new Float32Array(size * all.length);

  all.forEach((picture, i) => resize(picture, layout, frames[i], data.subarray(i * size)));
  return { data: input.dtype === 'float32' ? data : new STORAGE[input.dtype](data), shape: shapeOfImages(layout, all.length, frames[0]), frames };
}
