// Turns pictures into tensors.
import { STORAGE, showShape } from './common.mjs';

const IMAGE_CLASSES = ['HTMLImageElement', 'HTMLCanvasElement', 'HTMLVideoElement', 'ImageBitmap',
  'OffscreenCanvas', 'VideoFrame', 'Blob'];
const hasPixels = value => ArrayBuffer.isView(value?.data) && 'width' in value && 'height' in value;
export const isImage = value => hasPixels(value) || IMAGE_CLASSES.some(name => globalThis[name] && value instanceof globalThis[name]);

/** RGBA bytes at the image's own size, whatever size the page shows it at. */
async function readPixels(image) {
  if (hasPixels(image)) {
    if (image.data.length > 0 && image.data.length === image.width * image.height * 4) return image;
    throw new Error(`an image of ${image.width} by ${image.height} needs 4 bytes a pixel, not ${image.data.length} in all`);
  }
  if (!globalThis.createImageBitmap) throw new Error('images cannot be decoded here; pass { data, width, height }');
  await image.decode?.();

  const bitmap = await createImageBitmap(image, { colorSpaceConversion: 'none' });
  const { width, height } = bitmap;
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true }));
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return context.getImageData(0, 0, width, height);
}

const f32 = Math.fround;
const between = (low, high, weight) => f32(low + f32(f32(high - low) * weight));

function tapsOf(from, to) {
  return Array.from({ length: to }, (_, i) => {
    const place = f32(f32((i + 0.5) * f32(from / to)) - 0.5), below = Math.floor(place);
    return { low: Math.max(below, 0), high: Math.min(Math.ceil(place), from - 1), weight: f32(place - below) };
  });
}

/** Bilinear with half-pixel centres, and rounded at each step as `tf2js --data` rounds. */
function resize({ data, width: fromWidth, height: fromHeight }, layout, height, width, out) {
  const { channels, channelsFirst } = layout, [low, high] = layout.range.map(f32);
  const scale = f32(f32(high - low) / 255), columns = tapsOf(fromWidth, width);
  const [pixelStep, channelStep] = channelsFirst ? [1, height * width] : [channels, 1];
  const grey = at => (9797 * data[at] + 19234 * data[at + 1] + 3737 * data[at + 2]) >> 15;
  const read = channels === 1 ? grey : at => data[at];

  tapsOf(fromHeight, height).forEach((row, y) => {
    const above = 4 * fromWidth * row.low, below = 4 * fromWidth * row.high;
    columns.forEach((column, x) => {
      for (let c = 0; c < channels; c++) {
        const left = 4 * column.low + c, right = 4 * column.high + c;
        const value = between(between(read(above + left), read(above + right), column.weight),
          between(read(below + left), read(below + right), column.weight), row.weight);
        out[(y * width + x) * pixelStep + c * channelStep] = f32(low + f32(value * scale));
      }
    });
  });
}

/** Where the model leaves the size open, the first image sets it. */
export async function fromImages(images, { image: layout, dtype, shape: wanted }) {
  if (!layout) throw new Error(`${dtype}${wanted ? showShape(wanted) : ''} cannot take an image`);
  if (!layout.batched && images.length > 1) throw new Error('it takes one image at a time');

  const all = await Promise.all(images.map(readPixels));
  const height = layout.height ?? all[0].height, width = layout.width ?? all[0].width;
  const size = height * width * layout.channels, data = new STORAGE[dtype](size * all.length);
  all.forEach((pixels, i) => resize(pixels, layout, height, width, data.subarray(i * size)));

  const withChannels = layout.channelsFirst ? [layout.channels, height, width] : [height, width, layout.channels];
  const one = [[size], [height, width], withChannels][layout.rank - 1];
  return { data, shape: layout.batched ? [all.length, ...one] : one };
}
