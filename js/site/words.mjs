// The page takes options as a shell would, so that the remedies of the command line work on it.

/** @param {string} text */
export function splitWords(text) {
  const QUOTED = /'([^']*)'|"([^"]*)"|\\(.)/g;
  return (text.match(/(?:'[^']*'|"[^"]*"|\\.|\S)+/g) ?? []).map(word => word.replace(QUOTED, '$1$2$3'));
}

/**
 * @param {string[]} words @param {Set<string>} switches the options that take no value
 * @returns {[string, string | null][]}
 */
export function parseOptions(words, switches) {
  /** @type {[string, string | null][]} */
  const options = [];
  for (let i = 0; i < words.length; i++) {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(words[i]) ?? [];
    if (!name) throw new Error(`"${words[i]}" is no option. Write them as in: --outputs scores`);
    options.push([name, value ?? (switches.has(name) ? null : words[++i] ?? null)]);
  }
  return options;
}

/** @type {import('../lib/job.mjs').Listeners['spell']} */
export function spellFlag(name, value) {
  if (!name) return 'under Other options:';
  if (value === null) return `--${name}`;
  return `--${name} ${/^[\w./:,=+-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`}`;
}
