// Fetches model.json and the shards, checks them, and keeps the shards in Cache Storage.
import { importFromNode, joined, naming } from './common.mjs';
import { sha256 } from './digests.mjs';

const PARALLEL_DOWNLOADS = 6;

/** The URL of model.json. Outside a browser, a string with no scheme is a path. */
export async function locate(where) {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  const isPath = !base && typeof where === 'string' && !/^(https?|file):/.test(where);
  const url = isPath ? (await importFromNode('node:url')).pathToFileURL(where) : new URL(where, base);
  if (!url.pathname.endsWith('.json')) url.pathname = url.pathname.replace(/\/?$/, '/model.json');
  return url;
}

async function download(url, options, cacheMode, onBytes) {
  const { fetch = globalThis.fetch, signal } = options;
  signal?.throwIfAborted();
  if (url.protocol === 'file:' && !globalThis.location) {
    return (await importFromNode('node:fs/promises')).readFile(url);
  }
  const response = await fetch(url.href, { signal, cache: cacheMode });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);

  const reader = response.body.getReader(), chunks = [];
  for (let received = 0, chunk; (chunk = (await reader.read()).value);) {
    chunks.push(chunk);
    onBytes?.(received += chunk.length);
  }
  return joined(chunks);
}

export async function fetchJson(url, options) {
  return JSON.parse(new TextDecoder().decode(await download(url, options, 'no-cache')));
}

/** Another converter's model has no record, and so its shards have no digest or size. */
export function listShards(json, jsonUrl) {
  const record = json.tf2js;
  if (record && record.version !== 1) throw new Error('a later tf2js wrote it; update this one');
  const sizes = record?.sizes.flatMap(([size, count]) => Array(count).fill(size));
  const paths = json.weightsManifest?.flatMap(group => group.paths) ?? [];
  if (sizes && paths.length !== sizes.length) throw new Error('it does not list the shards that were written');

  return paths.map((path, i) => ({
    url: Object.assign(new URL(path, jsonUrl), { search: jsonUrl.search }),
    digest: record && (record.sha256?.[i] ?? path.split('/').pop().slice(0, 64)),
    size: sizes?.[i],
  }));
}

async function findDamage(bytes, shard) {
  if (!shard.digest) return null;
  if (bytes.length !== shard.size) return `it has ${bytes.length} bytes, not ${shard.size}`;
  return (await sha256(bytes)) === shard.digest ? null : 'its SHA-256 is not the one in model.json';
}

/** Shards by digest, in one cache for each model's URL. Storage may be absent, full or forbidden. */
async function openCache(url) {
  const key = shard => `https://tf2js.invalid/${shard.digest}`;
  /** @type {(work: () => any) => Promise<any>} */
  const quietly = work => Promise.resolve().then(work).catch(() => undefined);
  const cache = await quietly(() => caches.open(`tf2js ${url.origin}${url.pathname}`));
  return cache && {
    // Another model's cache will do: a new version may be served from a new folder.
    get: shard => quietly(async () => new Uint8Array(await (await caches.match(key(shard)))?.arrayBuffer() ?? [])),
    put: (shard, bytes) => quietly(() => cache.put(key(shard), new Response(bytes))),
    adopt: (shard, bytes) => quietly(async () => (await cache.match(key(shard))) ?? cache.put(key(shard), new Response(bytes))),
    keepOnly: shards => quietly(async () => {
      const kept = new Set(shards.map(key));
      for (const request of await cache.keys()) if (!kept.has(request.url)) await cache.delete(request);
    }),
  };
}

async function getShard(shard, cache, options, onBytes) {
  const cached = await cache?.get(shard);
  if (cached && !(await findDamage(cached, shard))) {
    await cache.adopt(shard, cached);
    return cached;
  }
  let damage;
  // The HTTP cache may hold an older file of this name, so a second try goes past it.
  for (const cacheMode of ['default', 'reload']) {
    const bytes = await download(shard.url, options, cacheMode, onBytes);
    damage = await findDamage(bytes, shard);
    if (!damage) {
      await cache?.put(shard, bytes);
      return bytes;
    }
  }
  throw new Error(`the shard is damaged: ${damage}`);
}

/** Gives the bytes of each shard. Where sizes are not recorded, progress counts whole shards. */
export async function fetchShards(shards, jsonUrl, options) {
  const isRecorded = shards.every(shard => shard.digest);
  const cache = options.cache !== false && isRecorded ? await openCache(jsonUrl) : undefined;
  const total = shards.reduce((sum, shard) => sum + (shard.size ?? 0), 0), contents = [];
  let next = 0, done = 0, loaded = 0, failed = false;

  async function take(index) {
    const shard = shards[index];
    let counted = 0;
    const count = bytes => {
      const more = Math.min(bytes, shard.size ?? Infinity) - counted;
      if (more <= 0 || failed) return;
      counted += more;
      loaded += more;
      options.onProgress?.(isRecorded ? loaded / total : done / shards.length, { loaded, total: total || loaded });
    };
    contents[index] = await naming(shard.url.href, () => getShard(shard, cache, options, isRecorded ? count : undefined));
    done++;
    count(contents[index].length);
  }

  await Promise.all(Array.from({ length: PARALLEL_DOWNLOADS }, async () => {
    while (next < shards.length && !failed) await take(next++);
  })).catch(error => {
    failed = true;
    throw error;
  });
  await cache?.keepOnly(shards);
  return contents;
}
