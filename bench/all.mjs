// `make bench`. docs/reference/performance.md gives the method. Usage: node bench/all.mjs [PART...]
import os from 'node:os';
import * as converting from './converting.mjs';
import * as running from './running.mjs';
import * as pictures from './pictures.mjs';
import * as runtime from './runtime.mjs';
import * as tuning from './tuning.mjs';

const parts = { ...converting, ...running, ...tuning, ...runtime, ...pictures };
const asked = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);

if (!asked.every(name => name in parts)) {
  console.error(`The parts are: ${Object.keys(parts).join(' ')}`);
  process.exit(2);
}
console.log(`${os.cpus().length} cores of ${os.cpus()[0].model}`);
for (const name of asked) await parts[name]();
