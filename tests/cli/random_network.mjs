// Seeded random networks that mix what rewrites get wrong: shared weights, intermediates that are
// outputs too, broadcasts along every axis, nonzero padding, and both layouts.
import { GraphText, float } from './graph_text.mjs';

const product = shape => shape.reduce((a, b) => a * b, 1);
const TO_NCHW = [0, 3, 1, 2];
const TO_NHWC = [0, 2, 3, 1];

/** Values are {name, shape}, with shape = [height, width, channels] after an open batch. */
class Network {
  graph = new GraphText();
  #state;
  #weights = new Map();

  constructor(seed) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  }

  unit() {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) / 2 ** 32;
  }

  between = (least, most) => least + Math.floor(this.unit() * (most - least + 1));
  pick = items => items[this.between(0, items.length - 1)];
  numbers = (count, low, high) => Array.from({ length: count }, () => +(low + this.unit() * (high - low)).toFixed(3));
  op = (...args) => this.graph.op(...args);

  /** A constant of this shape and range, which earlier layers may use too. */
  weights(shape, low = -1, high = 1) {
    const key = String([shape, low, high]);
    if (!this.#weights.has(key) || this.unit() < 0.6) {
      this.#weights.set(key, this.graph.constant(this.numbers(product(shape), low, high), shape));
    }
    return this.#weights.get(key);
  }

  filter(shape) {
    const bound = 2 / Math.sqrt(product(shape.slice(0, -1)));
    return this.weights(shape, -bound, bound);
  }

  operand([h, w, c], low, high) {
    return this.weights(this.pick([[], [1], [c], [c], [1, 1, 1, c], [w, 1], [h, 1, 1], [h, w, c]]), low, high);
  }

  transposed = (name, order) => this.op('Transpose', [name, this.graph.ints(order)]);
}

const alike = (x, name) => ({ name, shape: x.shape });

function slide(size, taps, stride, padding) {
  return padding === 'SAME' ? Math.ceil(size / stride) : Math.floor((size - taps) / stride) + 1;
}

function convolution(n, { name, shape: [h, w, c] }) {
  const [kh, kw] = [n.between(1, Math.min(h, 3)), n.between(1, Math.min(w, 3))];
  const [stride, padding] = [n.pick([1, 1, 2]), n.pick(['SAME', 'VALID', 'VALID'])];
  const depthwise = n.unit() < 0.3;
  const out = depthwise ? n.between(1, c > 8 ? 1 : 2) : n.pick([1, 3, 4, 8]);
  const op = depthwise ? 'DepthwiseConv2dNative' : 'Conv2D';
  const filter = n.filter([kh, kw, c, out]);
  const shape = [slide(h, kh, stride, padding), slide(w, kw, stride, padding), depthwise ? c * out : out];
  if (n.unit() < 0.8) return { name: n.op(op, [name, filter], { strides: [1, stride, stride, 1], padding }), shape };
  const attrs = { strides: [1, 1, stride, stride], padding, data_format: 'NCHW' };
  return { name: n.transposed(n.op(op, [n.transposed(name, TO_NCHW), filter], attrs), TO_NHWC), shape };
}

function dilatedConvolution(n, { name, shape: [h, w, c] }) {
  const blocks = n.graph.ints([2, 2]);
  const batched = n.op('SpaceToBatchND', [name, blocks, n.graph.ints([2, 2 + h % 2, 2, 2 + w % 2], [2, 2])]);
  const conv = n.op('Conv2D', [batched, n.filter([3, 3, c, 4])], { strides: [1, 1, 1, 1], padding: 'VALID' });
  return { name: n.op('BatchToSpaceND', [conv, blocks, n.graph.ints([0, h % 2, 0, w % 2], [2, 2])]), shape: [h, w, 4] };
}

function dense(n, { name, shape: [h, w, c] }) {
  const [out, transposed] = [n.pick([2, 4, 8]), n.unit() < 0.3];
  const weights = n.filter(transposed ? [out, c] : [c, out]);
  if (n.unit() < 0.5) return { name: n.op('BatchMatMulV2', [name, weights], { adj_y: transposed }), shape: [h, w, out] };
  const rows = n.op('MatMul', [n.op('Reshape', [name, n.graph.ints([-1, c])]), weights], { transpose_b: transposed });
  return { name: n.op('Reshape', [rows, n.graph.ints([-1, h, w, out])]), shape: [h, w, out] };
}

function pad(n, { name, shape: [h, w, c] }) {
  const margins = Array.from({ length: 4 }, () => n.between(0, 3));
  const extra = n.pick([0, 0, 0, 1]);
  const inputs = [name, n.graph.ints([0, 0, ...margins, 0, extra], [4, 2])];
  const padded = n.unit() < 0.6 ? n.op('Pad', inputs) : n.op('PadV2', [...inputs, n.graph.scalar(n.pick([0, 0.5]))]);
  return { name: padded, shape: [h + margins[0] + margins[1], w + margins[2] + margins[3], c + extra] };
}

function arithmetic(n, x) {
  const op = n.pick(['Mul', 'Mul', 'AddV2', 'Add', 'Sub', 'RealDiv', 'Maximum', 'Minimum']);
  if (op === 'RealDiv') return alike(x, n.op(op, [x.name, n.operand(x.shape, 0.5, 2)]));
  const inputs = [x.name, n.operand(x.shape, -1.5, 1.5)];
  return alike(x, n.op(op, n.unit() < 0.7 ? inputs : inputs.reverse()));
}

function normalization(n, x) {
  const channels = [x.shape[2]];
  if (n.unit() < 0.4) return alike(x, n.op('BiasAdd', [x.name, n.weights(channels)]));
  const statistics = [n.weights(channels), n.weights(channels), n.weights(channels), n.weights(channels, 0.5, 2)];
  return alike(x, n.op('FusedBatchNormV3', [x.name, ...statistics], { is_training: false, epsilon: float(0.01) }));
}

function activation(n, x) {
  const withNumber = (op, name, number) => n.op(op, [name, n.graph.scalar(number)]);
  const negativePart = () => n.op('Relu', [n.op('Neg', [x.name])]);
  return alike(x, n.pick([
    () => n.op(n.pick(['Relu', 'Relu', 'Relu6', 'Elu', 'Sigmoid', 'Tanh', 'Neg', 'LeakyRelu']), [x.name]),
    () => n.op('AddV2', [n.op('Relu', [x.name]), n.op('Mul', [n.operand(x.shape, -1, 1), negativePart()])]),
    () => n.op('Maximum', [x.name, n.op('Mul', [x.name, n.operand(x.shape, -0.5, 1.2)])]),
    () => n.op('Mul', [x.name, withNumber('Mul', n.op('Relu6', [withNumber('AddV2', x.name, 3)]), 1 / 6)]),
    () => withNumber('Maximum', withNumber('Minimum', x.name, n.pick([1, 6])), 0),
  ])());
}

function pool(n, { name, shape: [h, w, c] }) {
  if (n.unit() < 0.3) {
    const mean = n.op('Mean', [name, n.graph.ints([1, 2])]);
    return { name: n.op('Mul', [name, n.op('Reshape', [mean, n.graph.ints([-1, 1, 1, c])])]), shape: [h, w, c] };
  }
  const attrs = { ksize: [1, 2, 2, 1], strides: [1, 2, 2, 1], padding: 'SAME' };
  return { name: n.op(n.pick(['MaxPool', 'AvgPool']), [name], attrs), shape: [Math.ceil(h / 2), Math.ceil(w / 2), c] };
}

function transpose(n, x) {
  const order = n.pick([TO_NCHW, TO_NHWC, [0, 2, 1, 3]]);
  return { name: n.transposed(x.name, order), shape: order.slice(1).map(axis => x.shape[axis - 1]) };
}

function join(n, x, earlier) {
  const other = n.pick(earlier.filter(({ shape }) => String(shape) === String(x.shape)));
  if (n.unit() < 0.7) return alike(x, n.op(n.pick(['AddV2', 'Mul']), [x.name, other.name]));
  const joined = n.op('ConcatV2', [x.name, other.name, n.graph.ints([n.pick([3, -1])], [])]);
  return { name: joined, shape: [x.shape[0], x.shape[1], 2 * x.shape[2]] };
}

const LAYERS = [convolution, convolution, convolution, dilatedConvolution, dense, pad, arithmetic, arithmetic,
  arithmetic, normalization, normalization, activation, activation, activation, pool, transpose, join];

/** Gives the graph's text, its input `x` as a tensor, and the names of its outputs. */
export function randomNetwork(seed) {
  const n = new Network(seed);
  const shape = [n.between(3, 8), n.between(3, 8), n.pick([1, 3, 4, 8])];
  const values = [{ name: n.graph.input('x', [-1, ...shape]), shape }];
  for (let left = n.between(4, 16); left > 0; left--) {
    values.push(n.pick(LAYERS)(n, n.unit() < 0.9 ? values.at(-1) : n.pick(values), values));
  }
  const outputs = values.slice(1).filter(value => value === values.at(-1) || n.unit() < 0.1).map(({ name }) => name);
  const x = { dtype: 'float32', shape: [2, ...shape], values: n.numbers(2 * product(shape), -2, 2) };
  return { text: String(n.graph), x, outputs };
}
