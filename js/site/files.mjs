// Turns what the user drops or picks into a tree of files, and finds the models in it.
import { unzipSync } from 'fflate';

/** @typedef {Map<string, Blob>} Tree by path, with slashes */

/** WebAssembly could not hold more, with what converting takes besides. */
const MOST_UNZIPPED_BYTES = 2 ** 31;
const CLUTTER = /(^|\/)(__MACOSX\/|\.[^/]*(\/|$)|Thumbs\.db$)/;
/** A folder is a model if it has one of these. */
const FOLDER_MARKS = /(^|\/)(saved_model\.pb(txt)?|tfhub_module\.pb|model\.json|checkpoint|[^/]*\.meta)$/;
const UNZIPPED_KERAS = /(^|\/)model\.weights\.(h5|json)$/;
const MODEL_FILES = /\.(keras|h5|hdf5|pb|pbtxt|onnx|tflite)(\.gz)?$/i;

/** @param {FileSystemEntry} entry @param {Tree} tree */
async function addEntry(entry, tree) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    tree.set(entry.fullPath.slice(1), file);
    return;
  }
  // A folder's entries come a hundred at a time.
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length > 0;) {
    for (const child of batch) await addEntry(child, tree);
  }
}

/** @param {Iterable<File>} files @returns {Tree} */
export const treeOfFiles = files => new Map([...files].map(file => [file.webkitRelativePath || file.name, file]));

/** @param {DataTransfer} dropped */
export async function treeOfDrop(dropped) {
  const entries = [...dropped.items].flatMap(item => item.webkitGetAsEntry() ?? []);
  const tree = entries.length > 0 ? new Map() : treeOfFiles(dropped.files);
  for (const entry of entries) await addEntry(entry, tree);
  return tree;
}

/** @param {string} name @param {Blob} zip */
async function unzip(name, zip) {
  let total = 0;
  /** @param {import('fflate').UnzipFileInfo} entry */
  const filter = entry => {
    if ((total += entry.originalSize) > MOST_UNZIPPED_BYTES) throw new Error('it holds more than 2 GiB');
    return !/[/\\]$/.test(entry.name);
  };
  try {
    return unzipSync(new Uint8Array(await zip.arrayBuffer()), { filter });
  } catch (error) {
    throw new Error(`${name} cannot be unpacked: ${/** @type {Error} */ (error).message}. Unpack it yourself, and drop the model.`);
  }
}

/** Replaces each zip by a folder of its name, and leaves out what file managers add. @param {Tree} tree */
export async function unpacked(tree) {
  /** @type {Tree} */
  const result = new Map();
  for (const [path, blob] of tree) {
    const entries = /\.zip$/i.test(path) && !CLUTTER.test(path) ? Object.entries(await unzip(path, blob)) : null;
    if (!entries) result.set(path, blob);
    for (const [name, bytes] of entries ?? []) {
      result.set([path.slice(0, -4), ...name.split(/[/\\]/).filter(part => !/^\.?$/.test(part))].join('/'), new Blob([bytes]));
    }
  }
  return new Map([...result].filter(([path]) => !CLUTTER.test(path)));
}

/** Lists the paths that may be models. tf2js itself tells by content, so a lone file always counts. @param {Tree} tree */
export function findModels(tree) {
  const paths = [...tree.keys()].sort(), folderOf = (/** @type {string} */ path) => path.replace(/\/?[^/]*$/, '') || '.';
  const isMark = (/** @type {string} */ path) =>
    FOLDER_MARKS.test(path) || (UNZIPPED_KERAS.test(path) && tree.has(path.replace(/[^/]*$/, 'config.json')));
  const folders = new Set(paths.filter(isMark).map(folderOf));
  const isPart = (/** @type {string} */ path) => isMark(path) || /(fingerprint|keras_metadata)\.pb$|\.weights\.h5$/.test(path);
  const models = [...folders, ...paths.filter(path => MODEL_FILES.test(path) && !isPart(path))];
  return models.length > 0 ? models : paths.slice(0, 20);
}
