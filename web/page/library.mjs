// Gets TF.js for the page.
import { element } from './dom.mjs';

// Used unless there is a copy beside the page.
const TFJS = {
  folder: 'https://cdn.jsdelivr.net/npm/@tensorflow/tfjs@4.22.0/dist/',
  file: 'tf.min.js',
  integrity: 'sha384-vE8hbVJ4lezako5rlvE7bY0BVzWlFhZncPlckrqNwcUQpVtgbENTgZ8TBbnPjZre',
};
const WASM = {
  folder: 'https://cdn.jsdelivr.net/npm/@tensorflow/tfjs-backend-wasm@4.22.0/dist/',
  file: 'tf-backend-wasm.min.js',
  integrity: 'sha384-8zJmraBl5B7v26aoZux6x4HhlWKyW2wD1RVC4LUkQxHS99ATPEvmsTL6D44t0Acv',
};
const WEBGPU = {
  folder: 'https://cdn.jsdelivr.net/npm/@tensorflow/tfjs-backend-webgpu@4.22.0/dist/',
  file: 'tf-backend-webgpu.min.js',
  integrity: 'sha384-0cz8Hmjyhn7MyeyzI7MSTOuEdxiSNiwpDDPakM6XjdtC/Fb5/qRxkmLrTJROQqjQ',
};

const addScript = properties => new Promise(resolve => document.head.append(
  element('script', { ...properties, onload: () => resolve(true), onerror: () => resolve(false) })));

/** Gives the folder that it came from, or null. A server may answer a missing file with a page. */
async function loadLibrary({ folder, file, integrity }, isThere) {
  if (await addScript({ src: file }) && isThere()) return './';
  return await addScript({ crossOrigin: 'anonymous', integrity, src: folder + file }) ? folder : null;
}

export async function loadTfjs() {
  if (!(await loadLibrary(TFJS, () => window['tf']))) {
    throw new Error(`TF.js could not be downloaded. To work offline, put ${TFJS.file} beside this page.`);
  }
  const tf = window['tf'], folder = await loadLibrary(WASM, () => tf.wasm);
  if (folder) tf.wasm.setWasmPaths(folder);
  if ('gpu' in navigator) await loadLibrary(WEBGPU, () => tf.findBackendFactory('webgpu'));
  return tf;
}
