// Reads the pixels of every kind of picture.

const IMAGE_CLASSES = ['HTMLImageElement', 'HTMLCanvasElement', 'HTMLVideoElement', 'ImageBitmap',
  'OffscreenCanvas', 'VideoFrame', 'Blob'];
const hasPixels = value => ArrayBuffer.isView(value?.data) && 'width' in value && 'height' in value;
export const isImage = value => hasPixels(value) || IMAGE_CLASSES.some(name => globalThis[name] && value instanceof globalThis[name]);

const WHITE = [255, 255, 255], BLACK = [0, 0, 0], NEARLY_WHITE = 240;
/** @type {any} */
let sharedContext;

function isAlphaAlways(data, value) {
  for (let at = 3; at < data.length; at += 4) if (data[at] !== value) return false;
  return true;
}

/** White, as on a page, unless that would hide the drawing, as it would a digit in white chalk. */
function backgroundFor(data) {
  let ink = 0, cover = 0;
  for (let at = 0; at < data.length; at += 4) {
    ink += Math.min(data[at], data[at + 1], data[at + 2]) * data[at + 3];
    cover += data[at + 3];
  }
  return ink > NEARLY_WHITE * cover ? BLACK : WHITE;
}

function onBackground(pixels, chosen) {
  const { data, width, height } = pixels;
  if (isAlphaAlways(data, 255)) return pixels;

  const background = chosen ?? backgroundFor(data), blended = new Uint8ClampedArray(data.length);
  for (let at = 0; at < data.length; at += 4) {
    for (let c = 0; c < 3; c++) blended[at + c] = background[c] + (data[at + c] - background[c]) * data[at + 3] / 255;
  }
  return { data: blended, width, height };
}

async function decode(image) {
  if (!globalThis.createImageBitmap) throw new Error('images cannot be decoded here; pass { data, width, height }');
  try {
    await image.decode?.();
    return await createImageBitmap(image, { colorSpaceConversion: 'none' });
  } catch (cause) {
    throw new Error('the picture has not loaded, is empty, or is in a format that this browser cannot read', { cause });
  }
}

/** A canvas that a picture of another origin has tainted is of no more use, so it is kept only after a good read. */
function draw(bitmap) {
  const { width, height } = bitmap;
  const context = sharedContext?.canvas.width === width && sharedContext?.canvas.height === height ? sharedContext
    : new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
  sharedContext = undefined;
  context.clearRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0);
  bitmap.close();

  const pixels = context.getImageData(0, 0, width, height);
  if (width * height <= 1920 * 1080) sharedContext = context;
  return pixels;
}

/** RGBA bytes at the picture's own size. Unless the model takes alpha, the background shows through. */
export async function readPixels(image, { channels, background }) {
  const isRaw = hasPixels(image), pixels = isRaw ? image : draw(await decode(image));
  const { data, width, height } = pixels;
  if (!(data.length > 0 && data.length === width * height * 4)) {
    throw new Error(`an image of ${width} by ${height} needs 4 bytes a pixel, not ${data.length} in all`);
  }
  // Raw bytes whose alpha is 0 throughout were never given one.
  return channels === 4 || (isRaw && isAlphaAlways(data, 0)) ? pixels : onBackground(pixels, background);
}
