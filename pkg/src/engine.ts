// The one WebAssembly instance: loading it, calling it, and replacing it after a trap.

import * as wasm from "../wasm/engine.js";
import { SandtableError } from "./error.js";
import type { Problem } from "./generated.js";

let loading: Promise<WebAssembly.Module> | undefined;
let isLoaded = false;
let resets = 0;

/**
 * Loads the engine, once. The asynchronous functions call it for you. Call it first to give the `.wasm` file another
 * address, or to hand a worker the module that the page has already compiled.
 */
export function load(source?: WebAssembly.Module | BufferSource | URL | string): Promise<WebAssembly.Module> {
  loading ??= start(source).catch((cause: unknown) => {
    loading = undefined;
    throw new SandtableError("load", `the engine could not be loaded: ${messageOf(cause)}`, { cause });
  });
  return loading;
}

async function start(source: Parameters<typeof load>[0]): Promise<WebAssembly.Module> {
  const given = source ?? new URL("../wasm/engine_bg.wasm", import.meta.url);
  const bytes = typeof given === "string" || given instanceof URL ? await read(given) : given;
  const module = bytes instanceof WebAssembly.Module ? bytes : await WebAssembly.compile(bytes as BufferSource);
  await wasm.default({ module_or_path: module });
  isLoaded = true;
  return module;
}

async function read(address: URL | string): Promise<BufferSource> {
  // An import of `node:fs` would trouble bundlers, even where it never runs.
  const files = globalThis.process?.getBuiltinModule?.("node:fs/promises");
  if (files && !/^(https?|data|blob):/.test(String(address))) {
    return files.readFile(String(address).startsWith("file:") ? new URL(address) : address);
  }
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${address} answered ${response.status}`);
  return response.arrayBuffer();
}

/** Changes when the instance is replaced. Objects of an earlier generation are gone. */
export function generation(): number {
  return resets;
}

/** @internal Runs `use` on the loaded engine. */
export function call<T>(use: (engine: typeof wasm) => T): T {
  if (!isLoaded) throw new SandtableError("load", "the engine is not loaded: await load() first");
  try {
    return use(wasm);
  } catch (cause) {
    if (cause instanceof SandtableError) throw cause;
    if (isRefusal(cause)) {
      throw new SandtableError(cause.code, cause.message, { problems: JSON.parse(cause.problems) as Problem[] });
    }
    throw recover(cause);
  }
}

/** @internal The same, for an export that answers in JSON. */
export function ask<T>(use: (engine: typeof wasm) => string): T {
  return JSON.parse(call(use)) as T;
}

/** The bindings copy a string into wasm memory without checking that it is one. */
export function text(value: unknown, what: string): string {
  if (typeof value !== "string") throw new SandtableError("argument", `${what} must be a string`);
  return value;
}

function isRefusal(error: unknown): error is Error & { code: "argument" | "parse"; problems: string } {
  return error instanceof Error && error.name === "Refusal";
}

/** A trap leaves the instance's stack and locks in no known state, so all of it is thrown away. */
function recover(cause: unknown): SandtableError {
  let reason = messageOf(cause);
  try {
    reason = wasm.last_panic() ?? reason;
  } catch {
    // After a stack overflow no export can be called, and the trap's own words must do.
  }
  resets += 1;
  wasm.__wbg_reset_state();
  return new SandtableError("crash", `the engine crashed and was reset: ${reason}`, { cause });
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
