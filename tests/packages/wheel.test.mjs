// The wheels, installed from their files. PYTHON names an interpreter with TensorFlow, for live models.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import test from 'node:test';
import { recorded } from '../cli/recorded.mjs';
import { readJson, scratch, tf2js } from '../cli/tool.mjs';
import { Runtimes } from '../tfjs/runtimes.mjs';
import { fromCase, mismatch } from '../tfjs/tensors.mjs';
import { contentsOf, installWheel, succeed } from './installed.mjs';

const KERAS = recorded('keras/classifier_keras3.keras'), SAVED_MODEL = recorded('formats/signatures');
const WHEELS = { linux: /manylinux.*\.whl$/, any: /-any\.whl$/ };
const hasTensorFlow = spawnSync(process.env.PYTHON ?? 'python3', ['-c', 'import tensorflow, tf_keras']).status === 0;

async function assertRightInTfjs(folder) {
  const runtimes = await Runtimes.start(folder);
  try {
    for (const [name, { inputs, outputs, layers }] of Object.entries(readJson(folder, 'expected.json'))) {
      const feeds = Object.fromEntries(Object.entries(inputs).map(([key, tensor]) => [key, fromCase(tensor)]));
      const got = (await runtimes.predict(name, { backend: 'cpu', feeds, layers })).outputs;
      assert.deepEqual(outputs.map((want, i) => mismatch(got[i], fromCase(want), 2e-4)).filter(Boolean), [], name);
    }
  } finally {
    await runtimes.stop();
  }
}

for (const [kind, pattern] of Object.entries(WHEELS)) {
  const bin = installWheel(pattern);
  const python = (code, ...args) => succeed(path.join(bin, 'python'), ['-c', `import sys, tf2js\n${code}`, ...args]).stdout.trim();

  test(`${kind}: the command gives the native bytes and statuses`, t => {
    const [ours, native] = [scratch(t), scratch(t)];
    succeed(path.join(bin, 'tf2js'), ['convert', KERAS, ours]);
    tf2js('convert', KERAS, native);
    assert.deepEqual(contentsOf(ours), contentsOf(native));
    assert.equal(spawnSync(path.join(bin, 'tf2js'), ['inspect', 'README.md']).status, 3);
  });

  test(`${kind}: the functions take options in snake case, and give reports`, t => {
    assert.equal(python(`import pathlib
model, out = sys.argv[1], pathlib.Path(sys.argv[2])
report = tf2js.convert(model, out, quantize=["float16"], require_verify=True, backends=["cpu", "wasm"], gzip=False)
print(report["verified"], "quantized" in report, tf2js.check(out)["ok"], tf2js.verify(model, out, max_error=0.1)["ok"],
      tf2js.inspect(model)["convertible"], "numpy" in sys.modules)`, KERAS, scratch(t)), 'True True True True True False');
  });

  test(`${kind}: a failure carries the report, and spells options as Python does`, t => {
    assert.match(python(`try: tf2js.convert(sys.argv[1], sys.argv[2], outputs="pool")
except tf2js.Error as error: print(error.exit_status, error.report["error"]["cause"], error)`, 'testdata/keras/cut_text.keras', scratch(t)),
    /^3 unsupported [^]*with inputs="tokens"/);
  });

  test(`${kind}: convert_tf_saved_model takes the old converter's arguments`, t => {
    const out = scratch(t);
    python('tf2js.converters.convert_tf_saved_model(*sys.argv[1:], quantization_dtype_map={"float16": True}, metadata={"a": [1]})', SAVED_MODEL, out);
    assert.deepEqual(readJson(out, 'model.json').userDefinedMetadata, { a: [1] });
  });

  test(`${kind}: without Node it works, or says so`, () => {
    const { status, stderr } = spawnSync(path.join(bin, 'python'), ['-m', 'tf2js', '--version'], { env: { PATH: bin }, encoding: 'utf8' });
    assert.deepEqual([status, /runs on Node\.js 20 or later/.test(stderr)], kind === 'any' ? [4, true] : [0, false]);
  });

  for (const version of ['2', '3']) {
    test(`${kind}: live models of Keras ${version} are right in TF.js`, { skip: !hasTensorFlow && 'PYTHON has no TensorFlow' }, async t => {
      const folder = scratch(t), withKeras = installWheel(pattern, process.env.PYTHON ?? 'python3', '--system-site-packages');
      succeed(path.join(withKeras, 'python'), ['-B', path.resolve('tests/packages/live_models.py'), version], { cwd: folder });
      await assertRightInTfjs(folder);
    });
  }
}
