// The script of index.html.
import { byId, messageOf } from './dom.mjs';
import { fieldsFor } from './inputs.mjs';
import { loadTfjs } from './library.mjs';
import { clearOutputs, showOutputs } from './outputs.mjs';
import { clearRows, findBackends, runEverywhere } from './timing.mjs';

function showUsage({ inputs, outputs }) {
  const isPlain = name => /^[A-Za-z_$][\w$]*$/.test(name);
  const given = inputs.filter(input => !input.state).map(input =>
    `  ${isPlain(input.name) ? input.name : JSON.stringify(input.name)}: ${input.image?.isEvident ? 'imgElement' : 'values'},\n`);
  const members = { boxes: 'detections', yolo: 'detections', mask: 'classMap' };
  const { name, role, classes } = outputs.find(output => members[output.role]) ?? outputs.find(output => output.classes) ?? outputs[0];
  byId('usage').textContent = "import { load } from './model.mjs';\n\nconst model = await load();\n" +
    `const result = await model.predict({\n${given.join('')}});\n` +
    `console.log(result${isPlain(name) ? `.${name}` : `[${JSON.stringify(name)}]`}.${members[role] ?? (classes ? 'top' : 'data')});`;
}

/** Runs `work` with the buttons off, and shows what goes wrong. A button that had the focus gets it back. */
async function busily(work) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  byId('run').disabled = byId('sample').disabled = byId('error').hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(byId('error'), { hidden: false, textContent: messageOf(error) });
  }
  byId('run').disabled = byId('sample').disabled = !byId('run').onclick;
  if (focused !== document.body && document.activeElement === document.body) (focused.isConnected ? focused : byId('run')).focus({ preventScroll: true });
}

/** The page tests the server's files, so it goes past both Cache Storage and the HTTP cache. */
async function loadAfresh(loader, tf) {
  let size = 0;
  const model = await loader.load(undefined, {
    tf,
    cache: false,
    fetch: (url, init) => fetch(url, { ...init, cache: 'reload' }),
    onProgress(fraction, { total }) {
      byId('progress').value = fraction;
      size = total;
    },
  });
  const weights = size < 2 ** 20 ? `${Math.ceil(size / 2 ** 10)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;
  byId('status').textContent = `${weights} of weights, checked and loaded into TF.js ${tf.version_core}`;
  return model;
}

async function runOnFields(page, fields, insist) {
  const image = fields.find(field => field.image)?.image;
  clearOutputs('Running…');
  try {
    const values = Object.fromEntries(await Promise.all(fields.map(async field => [field.name, await field.value()])));
    await runEverywhere(page, values, results => showOutputs(results, page.model.outputs, image), insist);
  } catch (error) {
    clearOutputs('There is no result for this input.');
    if (messageOf(error).startsWith('input ')) clearRows(page.backends);
    throw error;
  }
}

function offerInputs(page) {
  let turn = Promise.resolve();
  const enqueue = insist => (turn = turn.then(() => busily(() => runOnFields(page, fields, insist))));
  const run = () => enqueue(() => enqueue(null)), fields = fieldsFor(page.model, run);

  byId('inputs').replaceChildren(...fields.map(field => field.view));
  clearOutputs(fields.some(field => field.image) ? 'Drop in an image, or run a sample.' : 'Type an input, or run a sample.');
  byId('run').onclick = run;
  byId('sample').onclick = () => {
    fields.forEach(field => field.sample());
    run();
  };
}

async function start() {
  if (location.protocol === 'file:') {
    throw new Error('Browsers do not run models from files. Serve this folder over HTTP, and open it from there.');
  }
  const folder = location.pathname.split('/').at(-2);
  if (folder) document.title = byId('title').textContent = decodeURIComponent(folder);

  const loader = await import(new URL('model.mjs', location.href).href);
  showUsage(loader);

  const tf = await loadTfjs(), backends = await findBackends(tf, loader.backends);
  if (backends.length === 0) throw new Error(`This model runs on ${loader.backends.join(', ')}, and none of those is available here.`);
  await tf.setBackend(backends[0]);
  offerInputs({ tf, backends, model: await loadAfresh(loader, tf) });
}

await busily(start);
byId('progress').hidden = true;
if (!byId('error').hidden) byId('status').textContent = 'The model did not load.';
