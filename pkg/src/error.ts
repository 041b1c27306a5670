import type { Problem } from "./generated.js";

/**
 * - `argument`: the call itself is wrong, or names something that the cluster does not have.
 * - `parse`: a file could not be read; `problems` says where.
 * - `closed`: the cluster has been closed.
 * - `load`: the WebAssembly module could not be loaded.
 * - `crash`: the engine trapped. It has been reset, and the next call works.
 */
export type ErrorCode = "argument" | "parse" | "closed" | "load" | "crash";

/** Every error that this package throws. What goes wrong inside a scenario is a finding, not an error. */
export class SandtableError extends Error {
  override readonly name = "SandtableError";
  readonly code: ErrorCode;
  readonly problems: Problem[];

  constructor(code: ErrorCode, message: string, details: { problems?: Problem[]; cause?: unknown } = {}) {
    super(message, "cause" in details ? { cause: details.cause } : undefined);
    this.code = code;
    this.problems = details.problems ?? [];
  }
}
