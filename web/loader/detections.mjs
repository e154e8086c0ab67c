// Turns a detector's outputs into labelled boxes in the picture's own coordinates.

const IS_BACKGROUND = /^_*background_*$/i;

/** Each gives left, top, right and bottom. */
const CORNERS = {
  yxyx: (top, left, bottom, right) => [left, top, right, bottom],
  xyxy: (...corners) => corners,
  xywh: (left, top, width, height) => [left, top, left + width, top + height],
  cxcywh: (x, y, width, height) => [x - width / 2, y - height / 2, x + width / 2, y + height / 2],
};

/** `scoreOf(index)` is asked about each class. A background is never the best. */
function bestClass(count, scoreOf, labels) {
  let index = count > 1 && IS_BACKGROUND.test(labels[0] ?? '') ? 1 : 0;
  for (let other = index + 1; other < count; other++) if (scoreOf(other) > scoreOf(index)) index = other;
  return { index, score: scoreOf(index) };
}

/** A reader is { count, classOf(box), numbersOf(box), isSuppressed } for one sample. */
function readYolo({ shape, data, classAxis }, sample, labels) {
  const fields = shape[classAxis], count = shape[3 - classAxis];
  const [boxStep, fieldStep] = classAxis === 1 ? [1, count] : [fields, 1];
  const field = (box, at) => data[sample * fields * count + box * boxStep + at * fieldStep];
  const first = (labels.length > 0 ? fields === labels.length + 5 : classAxis === 2) ? 5 : 4;
  return {
    count,
    numbersOf: box => [0, 1, 2, 3].map(at => field(box, at)),
    classOf: box => bestClass(fields - first, index => field(box, first + index) * (first === 5 ? field(box, 4) : 1), labels),
  };
}

function readBoxes(byRole, sample, samples, labels) {
  const { boxes, scores, classes, count } = byRole, all = boxes.data.length / 4 / samples;
  const widthOf = part => part.data.length / samples / all;
  for (const part of [scores, classes].filter(part => part && all > 0 && !Number.isInteger(widthOf(part)))) {
    throw new Error(`${part.name} has ${part.data.length} values for ${all * samples} boxes`);
  }
  const best = (part, box) => bestClass(widthOf(part), index => part.data[(sample * all + box) * widthOf(part) + index], labels);
  return {
    count: count ? Math.min(count.data[sample], all) : all,
    isSuppressed: Boolean(count || classes),
    numbersOf: box => boxes.data.subarray(4 * (sample * all + box), 4 * (sample * all + box + 1)),
    classOf(box) {
      const scored = scores ? best(scores, box) : { index: 0, score: 1 };
      if (!classes) return scored;
      return widthOf(classes) > 1 ? best(classes, box) : { ...scored, index: Math.round(classes.data[sample * all + box]) - classes.firstClass };
    },
  };
}

function overlap([left, top, right, bottom], other) {
  const shared = Math.max(Math.min(right, other[2]) - Math.max(left, other[0]), 0) * Math.max(Math.min(bottom, other[3]) - Math.max(top, other[1]), 0);
  return shared / ((right - left) * (bottom - top) + (other[2] - other[0]) * (other[3] - other[1]) - shared);
}

/** The best first, without those that cover a better one of their class. */
function strongest(reader, boxOrder, { minScore, maxOverlap, maxDetections }) {
  const found = [], kept = [];
  for (let box = 0; box < reader.count; box++) {
    const { index, score } = reader.classOf(box);
    if (score >= minScore && index >= 0) found.push({ index, score, corners: CORNERS[boxOrder](...reader.numbersOf(box)) });
  }
  for (const one of found.sort((a, b) => b.score - a.score)) {
    if (kept.length >= maxDetections) break;
    if (reader.isSuppressed || !kept.some(({ index, corners }) => index === one.index && overlap(corners, one.corners) > maxOverlap)) kept.push(one);
  }
  return kept;
}

function inPicture(corners, frame, areFractions) {
  const [left, top, right, bottom] = corners.map((place, i) => {
    const { size, wanted, from, fromSize, to, toSize } = frame[i % 2 ? 'y' : 'x'];
    return Math.min(Math.max(from + ((areFractions ? place * wanted : place) - to) * fromSize / toSize, 0), size);
  });
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** `byRole` has each output's description and values under its role. Gives a list for each frame. */
export function detect(byRole, frames, labels, options) {
  const { yolo, boxes } = byRole;
  return frames.map((frame, sample) => {
    const reader = yolo ? readYolo(yolo, sample, labels) : readBoxes(byRole, sample, frames.length, labels);
    const kept = strongest(reader, (yolo ?? boxes).boxOrder, options);
    // No box in pixels lies within two of the corner.
    const areFractions = kept.every(({ corners }) => corners.every(place => place < 2));
    return kept.map(({ index, score, corners }) => ({ label: labels[index] ?? String(index), index, score, box: inPicture(corners, frame, areFractions) }));
  });
}
