import type { LoadOptions, Model } from '../model.mjs';

export type { Class, ClassMap, Detection, Inputs, Model, Outputs, PredictOptions, Result } from '../model.mjs';

export type RuntimeOptions = Omit<LoadOptions, 'tf' | 'backend'>;

/** `where` is a graph model's folder or its model.json: a URL, or in Node also a path. */
export function load(where: string | { href: string }, options?: RuntimeOptions): Promise<Model>;
/** For model.mjs, which calls it when this module is its `tf`. */
export function startRuntime(options: RuntimeOptions): unknown;
