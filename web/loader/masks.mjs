// Turns a segmenter's output into the class of each pixel of the picture.

/** A single channel holds class numbers, or else the probability or the logit of class 1. */
function classesOfChannel(values) {
  if (values.every(Number.isInteger)) return Int16Array.from(values);
  const threshold = values.every(value => value >= 0 && value <= 1) ? 0.5 : 0;
  return Int16Array.from(values, value => Number(value > threshold));
}

function classesOfScores(values, channels, channelsFirst) {
  const classes = new Int16Array(values.length / channels), [pixelStep, step] = channelsFirst ? [1, classes.length] : [channels, 1];
  for (let pixel = 0; pixel < classes.length; pixel++) {
    let best = 0;
    for (let c = 1; c < channels; c++) if (values[pixel * pixelStep + c * step] > values[pixel * pixelStep + best * step]) best = c;
    classes[pixel] = best;
  }
  return classes;
}

/** For each pixel of the picture along an axis, the mask's nearest cell, or -1 if it was cropped off. */
function cellsAlong({ size, wanted, from, fromSize, to, toSize }, cells) {
  return Int32Array.from({ length: size }, (_, i) => (i < from || i >= from + fromSize ? -1
    : Math.floor((to + (i - from + 0.5) * toSize / fromSize) * cells / wanted)));
}

function overPicture(classes, [height, width], frame, labels) {
  const rows = cellsAlong(frame.y, height), columns = cellsAlong(frame.x, width);
  const data = new Int16Array(rows.length * columns.length).fill(-1), counts = new Int32Array(1 << 15);
  rows.forEach((row, y) => {
    for (let x = 0; row >= 0 && x < columns.length; x++) {
      if (columns[x] >= 0) counts[data[y * columns.length + x] = classes[row * width + columns[x]]]++;
    }
  });
  const present = [];
  counts.forEach((count, index) => count > 0 && present.push({ label: labels[index] ?? String(index), index, share: count / data.length }));
  return { width: columns.length, height: rows.length, data, classes: present };
}

/** Gives a class map for each frame. */
export function segment({ shape, data, classAxis }, frames, labels) {
  const axis = shape.length === 4 ? classAxis : undefined, channels = shape[axis] ?? 1, size = data.length / frames.length;
  const sides = shape.filter((_, i) => i !== axis).slice(-2);
  const names = channels === 1 && labels.length === 1 ? ['background', ...labels] : labels;
  return frames.map((frame, sample) => {
    const values = data.subarray(sample * size, (sample + 1) * size);
    return overPicture(channels === 1 ? classesOfChannel(values) : classesOfScores(values, channels, axis === 1), sides, frame, names);
  });
}
