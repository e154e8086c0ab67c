// Shows how a conversion is going, and what came of it. All from the model is set as text.
/** @import { ConvertReport, Diagnostic, TensorInfo } from '../node/index.d.mts' */

/** @param {string} id @returns {any} */
export const byId = id => document.getElementById(id);

/** @param {string} tag @param {(string | Node)[]} children */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {number} bytes */
const sizeText = bytes => (bytes < 2 ** 20 ? `${(bytes / 2 ** 10).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`);

/** @param {TensorInfo} tensor */
const tensorText = ({ name, dtype, shape }) => `${name}: ${dtype}[${shape?.map(size => (size < 0 ? '?' : size)).join(', ') ?? '…'}]`;

/** @param {'working' | 'verified' | 'unverified' | 'refused' | 'stopped'} state @param {string} verdict */
export function showState(state, verdict, reason = '') {
  const hadFocus = byId('outcome').contains(document.activeElement);
  byId('outcome').hidden = false;
  byId('outcome').dataset.state = state;
  byId('verdict').textContent = verdict;
  byId('reason').textContent = reason;
  byId('working').hidden = state !== 'working';
  byId('result').hidden = true;
  byId('outcome').querySelector('progress').removeAttribute('value');
  for (const id of ['messages', 'facts']) byId(id).replaceChildren();
  URL.revokeObjectURL(byId('download').href);
  if (hadFocus) byId('verdict').focus();
}

/** @param {{ task: string, done: number, total: number }} progress */
export function showProgress({ task, done, total }) {
  const text = `${task[0].toUpperCase()}${task.slice(1)}…`;
  if (byId('reason').textContent !== text) byId('reason').textContent = text;
  Object.assign(byId('outcome').querySelector('progress'), { max: total, value: done });
}

/** @param {Diagnostic} diagnostic */
function messageOf({ severity, place, message, remedy = '' }) {
  const box = element('div', element('p', [place, message].filter(Boolean).join(': ')));
  box.className = severity;
  // A remedy is sentences, and code that is indented.
  for (const [part, code] of remedy.matchAll(/((?:^ {2}.*\n?)+)|.+/gm)) {
    box.append(code ? Object.assign(element('pre', code.replace(/^ {2,4}/gm, '')), { tabIndex: 0 }) : element('p', part));
  }
  return box;
}

/** @param {Partial<ConvertReport>} report */
function factsOf({ source, inputs, outputs, stripped = {}, pinned = {}, written, download_bytes: bytes, backends, coverage }) {
  const lines = (/** @type {unknown} */ record) => Object.entries(Object(record)).map(entry => entry.join(': ')).join('\n');
  return {
    Found: source && `${[source.format, source.producer].filter(Boolean).join(' from ')}, ${sizeText(source.bytes)}`,
    Inputs: inputs?.map(tensorText).join('\n'),
    Outputs: outputs?.map(tensorText).join('\n'),
    Stripped: written && (lines(stripped) || 'Nothing'),
    Pinned: lines(pinned),
    Tested: coverage && `${coverage.tested} of ${coverage.weights} weights`,
    Size: written && `${sizeText(bytes ?? 0)}, in model.json and ${written.shards} ${written.shards === 1 ? 'shard' : 'shards'}`,
    'Back ends': backends?.join(', '),
  };
}

/** @param {ConvertReport} report */
function usageOf({ loader, call, inputs }) {
  const feeds = `{ ${inputs.map(({ name }) => `${JSON.stringify(name)}: …`).join(', ')} }`;
  if (loader) return `import { load } from './web_model/model.mjs';\nconst model = await load('./web_model/');\nconst results = await model.predict(${feeds});`;
  if (call === 'predict') return "const model = await tf.loadLayersModel('web_model/model.json');\nconst result = model.predict(…);";
  return `const model = await tf.loadGraphModel('web_model/model.json');\nconst result = ${call === 'execute' ? '' : 'await '}model.${call}(${feeds});`;
}

/** @param {ConvertReport} report @param {Blob | null} zip */
export function showReport(report, zip) {
  const samples = `${report.samples} ${report.synthetic_inputs ? 'synthetic ' : ''}${report.samples === 1 ? 'sample' : 'samples'}`;
  if (!zip) showState('refused', 'Not converted');
  else if (!report.verified) showState('unverified', 'Converted, but NOT VERIFIED', report.not_verified_because);
  else showState('verified', 'Converted and verified', `The largest error is ${report.max_error?.toPrecision(2)} of the output's range, on ${samples}.`);

  byId('messages').append(...report.diagnostics.concat(report.error ?? []).map(messageOf));
  for (const [name, text] of Object.entries(factsOf(report))) {
    if (text) byId('facts').append(element('dt', name), element('dd', text));
  }
  if (!zip) return;
  Object.assign(byId('download'), { href: URL.createObjectURL(zip), download: 'web_model.zip', textContent: `Download web_model.zip (${sizeText(zip.size)})` });
  byId('usage').textContent = usageOf(report);
  byId('result').hidden = false;
}
