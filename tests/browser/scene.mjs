// The models of testdata/pictures, each with its options, and what its scene shows.
import assert from 'node:assert/strict';
import { readJson } from '../cli/tool.mjs';

export const EXPECTED = readJson('testdata/pictures/expected.json');
export const MEAN_AND_STD = ['--image-mean=0.485,0.456,0.406', '--image-std=0.229,0.224,0.225'];
export const DETECTOR = ['testdata/pictures/detector.pb', '--outputs=detection_boxes,detection_scores,detection_classes,num_detections',
  '--image-fit=letterbox', '--labels=testdata/pictures/labels.txt'];
export const SEGMENTER = ['testdata/pictures/segmenter.keras', ...MEAN_AND_STD, '--image-fit=letterbox', '--labels=testdata/pictures/mask_labels.txt'];

/** Each edge may be off by two of the model's pixels, which are ten of the scene's. */
export function assertOnShapes(detections) {
  const edges = ({ x, y, width, height }) => [x, y, x + width, y + height];
  assert.deepEqual(detections.map(({ label }) => label).sort(), EXPECTED.shapes.map(({ label }) => label).sort());
  for (const shape of EXPECTED.shapes) {
    const found = edges(detections.find(({ label }) => label === shape.label).box);
    assert.ok(edges(shape).every((edge, i) => Math.abs(edge - found[i]) <= 10), `${shape.label}: ${found}`);
  }
}
