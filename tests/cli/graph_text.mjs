// Writes small text-format GraphDefs, for tests that need a graph of their own.
import fs from 'node:fs';
import path from 'node:path';

const quote = text => JSON.stringify(text);
const shapeText = shape => shape.map(size => `dim { size: ${size} }`).join(' ');

export const float = value => ({ text: `f: ${value}` });
export const dtype = name => ({ text: `type: ${name}` });

function attrText(value) {
  if (Array.isArray(value)) return `list { ${value.map(item => `i: ${item}`).join(' ')} }`;
  return value.text ?? { boolean: `b: ${value}`, number: `i: ${value}`, string: `s: ${quote(value)}` }[typeof value];
}

/** Each method adds a node and returns its name. */
export class GraphText {
  #nodes = [];

  /** `attrs.name` names the node. Whole numbers are ints; see `float` and `dtype`. */
  op(op, inputs, { name = `n${this.#nodes.length}`, ...attrs } = {}) {
    const fields = [
      ...inputs.map(input => `input: ${quote(input)}`),
      ...Object.entries(attrs).map(([key, value]) => `attr { key: "${key}" value { ${attrText(value)} } }`),
    ];
    this.#nodes.push(`node { name: ${quote(name)} op: "${op}" ${fields.join(' ')} }\n`);
    return name;
  }

  input(name, shape, type = 'DT_FLOAT') {
    return this.op('Placeholder', [], { name, dtype: dtype(type), shape: { text: `shape { ${shapeText(shape)} }` } });
  }

  /** As in any GraphDef, the last value repeats. */
  constant(values, shape = [values.length], type = 'DT_FLOAT') {
    const field = type === 'DT_FLOAT' ? 'float_val' : 'int_val';
    const tensor = `tensor { dtype: ${type} tensor_shape { ${shapeText(shape)} } ${field}: [${values}] }`;
    return this.op('Const', [], { dtype: dtype(type), value: { text: tensor } });
  }

  scalar(value) {
    return this.constant([value], []);
  }

  ints(values, shape) {
    return this.constant(values, shape, 'DT_INT32');
  }

  toString() {
    return this.#nodes.join('');
  }
}

/** Saves the graph that `build` makes as a file in `folder`, and gives its path. */
export function writeGraph(folder, build, name = 'model.pbtxt') {
  const graph = new GraphText();
  build(graph);
  fs.writeFileSync(path.join(folder, name), String(graph));
  return path.join(folder, name);
}
