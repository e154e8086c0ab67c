// The types of what Emscripten generates. mk/wasm.mk has the list of exports.

/** What the C code needs from JavaScript, through packaging/wasm/host.js. */
export interface Host {
  createSha256(): { update(bytes: Uint8Array): unknown; digest(): Uint8Array };
  scanHdf5(image: Uint8Array, mostDecoded: number, seconds: number): Uint8Array[] | null;
  /** Called often while a command runs. */
  poll(): void;
}

/** An instance, which serves one command. Pointers are numbers, negative above 2 GiB. */
export interface Instance {
  host: Host;
  system: unknown;
  FS: any;
  ENV: Record<string, string | undefined>;
  ERRNO_CODES: Record<string, number>;
  HEAPU32: Uint32Array;
  addFunction(call: (...args: any[]) => unknown, signature: string): number;
  stringToNewUTF8(text: string): number;
  UTF8ToString(pointer: number): string;
  callMain(args: string[]): number;
  [name: `_${string}`]: (...args: number[]) => number;
}

export default function instantiate(settings: object): Promise<Instance>;
