// Inputs that are TF.js tensors, and stay on their back end.
import { fits, showShape } from './common.mjs';
import { frameOf, layoutOf, scalingOf, shapeOfImages } from './images.mjs';

export const isTensor = value => typeof value?.dataSync === 'function' && 'dataId' in value;

/** `pixels` is [height, width, channels] or a batch of those, from 0 to 255, as tf.browser.fromPixels gives. */
function fromPixelTensor(tf, pixels, input) {
  const [count, height, width, given] = pixels.rank === 3 ? [1, ...pixels.shape] : pixels.shape;
  const layout = layoutOf(input, count), { channels } = layout, scaling = scalingOf(layout);
  if (![3, 4].includes(pixels.rank) || given < channels) throw new Error(`its pixels must be [height,width,${channels}], not ${showShape(pixels.shape)}`);

  const frame = frameOf({ height, width }, layout.fit, layout.height ?? height, layout.width ?? width), { x, y } = frame;
  const isToGrey = channels === 1 && given >= 3;
  let image = tf.cast(tf.reshape(pixels, [count, height, width, given]), 'float32');
  image = tf.slice(image, [0, y.from, x.from, 0], [count, y.fromSize, x.fromSize, isToGrey ? 3 : channels]);
  if (isToGrey) image = tf.sum(tf.mul(image, [0.299, 0.587, 0.114]), 3, true);
  image = tf.image.resizeBilinear(image, [y.toSize, x.toSize], false, true);
  image = tf.pad(image, [[0, 0], [y.to, y.wanted - y.to - y.toSize], [x.to, x.wanted - x.to - x.toSize], [0, 0]]);
  image = tf.add(tf.mul(image, scaling.map(({ scale }) => scale)), scaling.map(({ shift }) => shift));
  if (layout.channelsFirst) image = tf.transpose(image, [0, 3, 1, 2]);
  return { tensor: tf.cast(tf.reshape(image, shapeOfImages(layout, count, frame)), input.dtype), frames: Array(count).fill(frame) };
}

/** Gives { tensor, shape, frames? } with a tensor of its own, so that the caller may dispose of theirs at once. */
export function fromUsersTensor(tf, value, input) {
  const { dtype, shape: wanted } = input;
  if (!tf) throw new Error('tf2js/runtime takes no TF.js tensors; pass { data, shape } or a picture');
  let frames;
  const tensor = tf.tidy(() => {
    let made = value;
    if (!isTensor(value)) ({ tensor: made, frames } = fromPixelTensor(tf, value.pixels, input));
    if (made.dtype !== dtype) throw new Error(`its dtype must be ${dtype}, not ${made.dtype}`);
    if (fits(made.shape, wanted)) return tf.clone(made);
    if (fits([1, ...made.shape], wanted)) return tf.reshape(made, [1, ...made.shape]);
    throw new Error(`its shape must be ${showShape(wanted)}, not ${showShape(made.shape)}`);
  });
  return { tensor, shape: tensor.shape, frames };
}
