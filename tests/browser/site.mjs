// A folder served on loopback, and a Chromium page that can reach nothing else.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { after } from 'node:test';
import { scratch, tf2js } from '../cli/tool.mjs';
import { launchChromium, serve } from '../tfjs/runtimes.mjs';

export const packageFile = createRequire(import.meta.url).resolve;

const browser = await launchChromium();
after(() => browser.close());

/** What the page would download of TF.js comes from node_modules. */
function answerOutside(route) {
  const [, name, file] = /(@tensorflow\/[a-z-]+)@[\d.]+(\/.*)/.exec(route.request().url()) ?? [];
  return name ? route.fulfill({ path: packageFile(name + file), headers: { 'Access-Control-Allow-Origin': '*' } }) : route.abort();
}

/** `requests` lists the paths that the server was asked for, and `errors` what the page threw. */
export async function openSite(t, { offline = false, headers } = {}) {
  const root = scratch(t), requests = [], errors = [];
  const { origin, close } = await serve(root, name => requests.push(name), headers);
  const page = await browser.newPage({ viewport: { width: 920, height: 660 } });
  t.after(async () => {
    await page.close();
    close();
  });
  page.setDefaultTimeout(120_000);
  page.on('pageerror', error => errors.push(error));
  await page.route(url => url.origin !== origin && url.protocol.startsWith('http'), offline ? route => route.abort() : answerOutside);
  fs.cpSync('testdata/demo/images', path.join(root, 'images'), { recursive: true });
  fs.copyFileSync('testdata/pictures/scene.png', path.join(root, 'scene.png'));

  return {
    root, origin, page, requests, errors,
    convert(source, name, ...args) {
      tf2js('convert', source, path.join(root, name), '--loader', ...args);
      return path.join(root, name);
    },
    /** An empty page with TF.js, as an application has it. */
    async visit() {
      await page.goto(origin);
      await page.addScriptTag({ path: packageFile('@tensorflow/tfjs/dist/tf.min.js') });
    },
  };
}
