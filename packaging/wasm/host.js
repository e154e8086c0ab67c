// What the C code imports, as an Emscripten library. Module.host is a Host of js/lib/module.d.mts.
// Emscripten's own parser wants brackets round a lone parameter.
/* global addToLibrary, Module, HEAPU8, HEAPU32, hashes, _malloc, UTF8ToString, stringToUTF8, stringToNewUTF8 */
addToLibrary({
  $hashes: 'new Map()',

  SHA256_Init__sig: 'vp',
  SHA256_Init__deps: ['$hashes'],
  SHA256_Init: (state) => { hashes.set(state, Module['host'].createSha256()); },

  SHA256_Update__sig: 'vppp',
  SHA256_Update: (state, bytes, size) => { hashes.get(state).update(HEAPU8.subarray(bytes, bytes + size)); },

  SHA256_Final__sig: 'vpp',
  SHA256_Final: (digest, state) => HEAPU8.set(hashes.get(state).digest(), digest),

  EVP_EncodeBlock__sig: 'vppi',
  EVP_EncodeBlock__deps: ['$stringToUTF8'],
  EVP_EncodeBlock: (digits, bytes, size) => {
    const text = btoa(String.fromCharCode(...HEAPU8.subarray(bytes, bytes + size)));
    stringToUTF8(text, digits, text.length + 1);
  },

  EVP_DecodeBlock__sig: 'ippi',
  EVP_DecodeBlock__deps: ['$UTF8ToString'],
  EVP_DecodeBlock: (bytes, digits, length) => {
    const text = UTF8ToString(digits, length);
    if (/[^A-Za-z0-9+/]/.test(text)) return -1;
    const decoded = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
    HEAPU8.set(decoded, bytes);
    return decoded.length;
  },

  os_poll_host__sig: 'v',
  os_poll_host: () => Module['host'].poll(),

  host_scan_hdf5__sig: 'pppdip',
  host_scan_hdf5__deps: ['malloc'],
  host_scan_hdf5: (image, size, mostDecoded, seconds, reportSize) => {
    const chunks = Module['host'].scanHdf5(HEAPU8.subarray(image, image + size), mostDecoded, seconds);
    const total = chunks?.reduce((sum, chunk) => sum + chunk.length, 0);
    const report = total < 2 ** 32 - 1 ? _malloc(total + 1) : 0;
    if (!report) return 0;
    let at = report;
    for (const chunk of chunks) {
      HEAPU8.set(chunk, at);
      at += chunk.length;
    }
    HEAPU32[reportSize / 4] = total;
    return report;
  },

  // The rest serve node_system.c. Each gives an errno, or 0.

  host_is_terminal__sig: 'ii',
  host_is_terminal: (fd) => Module['system'].isTerminal(fd),

  host_lock__sig: 'ii',
  host_lock: (fd) => Module['system'].lock(fd),

  host_sync__sig: 'ii',
  host_sync: (fd) => Module['system'].sync(fd),

  host_real_path__sig: 'ipp',
  host_real_path__deps: ['$UTF8ToString', '$stringToNewUTF8'],
  host_real_path: (path, result) => Module['system'].realPath(UTF8ToString(path), real => {
    const copy = stringToNewUTF8(real);
    HEAPU32[result / 4] = copy;
  }),
});
