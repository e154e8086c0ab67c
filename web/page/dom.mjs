// Builds the page's elements. Whatever comes from the model goes in as text nodes only.

/** @returns {any} */
export const byId = id => document.getElementById(id);
export const messageOf = error => String(error?.message ?? error);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function card({ name, dtype, shape }, ...children) {
  const type = `${dtype}[${shape?.map(size => size ?? '?').join(',') ?? '*'}]`;
  return element('article', {}, element('h3', {}, name, element('small', {}, type)), ...children);
}
