// The page's controls. Any change converts again, in a new worker.
import { findModels, treeOfDrop, treeOfFiles, unpacked } from './files.mjs';
import { byId, showProgress, showReport, showState } from './outcome.mjs';
import { splitWords } from './words.mjs';

/** @type {import('./files.mjs').Tree} */
let tree = new Map();
/** @type {Worker | undefined} */
let worker;

/** @param {string} reason */
const showFailure = reason => showState('refused', 'Not converted', reason);

function convert() {
  const typed = `${byId('settings').elements.precision.value} ${byId('loader').checked ? '--loader' : ''} ${byId('options').value}`;
  worker?.terminate();
  showState('working', `Converting ${byId('model').selectedOptions[0].text}`);
  worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });
  worker.onerror = () => showFailure('The converter could not start. Reload the page, in a current browser.');
  worker.onmessage = ({ data }) => {
    if (data.progress) return showProgress(data.progress);
    worker?.terminate();
    return data.report ? showReport(data.report, data.zip) : showFailure(data.failure);
  };
  worker.postMessage({ tree, model: byId('model').value, words: splitWords(typed) });
}

/** @param {import('./files.mjs').Tree | Promise<import('./files.mjs').Tree>} chosen */
async function open(chosen) {
  worker?.terminate();
  byId('settings').hidden = true;
  showState('working', 'Reading');
  byId('verdict').focus();
  try {
    tree = await unpacked(await chosen);
  } catch (error) {
    return showFailure(/** @type {Error} */ (error).message);
  }
  const models = findModels(tree);
  if (models.length === 0) return showFailure('There are no files in that. Drop a model file, or the folder that holds one.');
  byId('model').replaceChildren(...models.map(path => new Option(path === '.' ? 'the chosen files' : path, path)));
  byId('model-choice').hidden = models.length === 1;
  byId('settings').hidden = false;
  byId('options').value = '';
  return convert();
}

for (const id of ['files', 'folder']) {
  byId(`choose-${id}`).onclick = () => byId(id).click();
  byId(id).onchange = () => {
    open(treeOfFiles(byId(id).files));
    byId(id).value = ''; // so that the same file can be chosen again
  };
}

document.ondragover = document.ondragleave = document.ondrop = event => {
  if (!event.dataTransfer?.types.includes('Files')) return;
  event.preventDefault();
  document.body.classList.toggle('dragging', event.type === 'dragover');
  if (event.type === 'drop') open(treeOfDrop(event.dataTransfer));
};

byId('settings').onchange = (/** @type {Event} */ event) => event.target !== byId('options') && convert();
byId('settings').onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  convert();
};
byId('cancel').onclick = () => {
  worker?.terminate();
  showState('stopped', 'Cancelled');
};
