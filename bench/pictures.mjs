// What the loader spends on the calling thread to fit a video frame into a detector's input.
import fs from 'node:fs';
import path from 'node:path';
import { writeGraph } from '../tests/cli/graph_text.mjs';
import { program } from '../tests/cli/tool.mjs';
import { launchChromium, serve } from '../tests/tfjs/runtimes.mjs';
import { atMost, figure, median, row, table, timed, work } from './measure.mjs';

/** Runs in the page. The model only picks one pixel, so the time is the picture's. */
async function timeFrames(folders) {
  const context = new OffscreenCanvas(1280, 720).getContext('2d', { willReadFrequently: true }), times = folders.map(() => []);
  const models = await Promise.all(folders.map(async folder => (await import(`/${folder}/model.mjs`)).load(undefined, { backend: 'cpu' })));
  for (let frame = 0; frame < 40; frame++) {
    Object.assign(context, { fillStyle: `hsl(${9 * frame} 50% 50%)` }).fillRect(0, 0, 1280, 720);
    for (const [i, model] of models.entries()) {
      const start = performance.now();
      await model.predict({ x: context.canvas });
      times[i].push(performance.now() - start);
    }
  }
  return times;
}

export async function pictures() {
  const programs = [program, process.env.RELEASE].filter(Boolean), folders = programs.map((_, i) => `frames${i}`);
  const source = writeGraph(work, g => g.op('Slice', [g.input('x', [1, 640, 640, 3]), g.ints([0, 0, 0, 0]), g.ints([1, 1, 1, 3])]));
  programs.forEach((one, i) => timed(one, ['convert', source, path.join(work, folders[i]), '--loader']));

  const server = await serve(work), browser = await launchChromium(), page = await browser.newPage();
  await page.goto(server.origin);
  await page.addScriptTag({ content: fs.readFileSync('node_modules/@tensorflow/tfjs/dist/tf.min.js', 'utf8') });
  const [ours, earlier] = (await page.evaluate(timeFrames, folders)).map(median);
  await browser.close();
  server.close();

  table('A 1280x720 canvas into 640x640, in Chromium', 'ms', "RELEASE's ms", 'Ratio');
  row(atMost(ours, 15), ...(earlier ? [figure(earlier), figure(ours / earlier)] : ['', '']));
}
