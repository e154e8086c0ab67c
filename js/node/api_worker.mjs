// Runs one command for index.mjs.
import { parentPort, workerData } from 'node:worker_threads';
import { runJob } from '../lib/job.mjs';
import { newInstance } from './instance.mjs';

/** @type {import('../lib/job.mjs').Listeners['spell']} */
function spell(name, value, isSwitch) {
  const key = name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  if (!name) return 'the same call, with';
  return isSwitch ? `{ ${key}: true }` : value === null ? `\`${key}\`` : `{ ${key}: ${JSON.stringify(value)} }`;
}

/** @type {{ request: import('../lib/job.mjs').Request, cancelled: Int32Array }} */
const { request, cancelled } = workerData;
const report = runJob(await newInstance(), request, {
  spell,
  progress: (task, done, total) => parentPort?.postMessage({ progress: { task, done, total } }),
  isCancelled: () => Atomics.load(cancelled, 0) !== 0,
});
parentPort?.postMessage({ report });
