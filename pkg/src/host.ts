// Files, git and the terminal under Node, for the Rust code that the native binary runs too.
// `crates/commands/src/host.rs` says what each method must do.

import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { isatty } from "node:tty";

const CHUNK_BYTES = 1 << 16;
const IS_WINDOWS = process.platform === "win32";

/** In wasm, Rust knows only Unix's paths, so `C:\x` is `/C:/x` there. */
export const toRust = (path: string): string =>
  IS_WINDOWS ? path.replaceAll("\\", "/").replace(/^(?=\w:)/, "/") : path;
const toNode = (path: string): string => (IS_WINDOWS ? path.replace(/^\/(?=\w:)/, "") : path);

export const host = {
  kind(path: string): number | "folder" | "other" {
    const about = fs.statSync(toNode(path));
    if (about.isFile()) return about.size;
    return about.isDirectory() ? "folder" : "other";
  },
  isLink: (path: string): boolean => fs.lstatSync(toNode(path)).isSymbolicLink(),
  realPath: (path: string): string => toRust(fs.realpathSync.native(toNode(path))),
  list: (folder: string): string[] => fs.readdirSync(toNode(folder)),
  read(path: string | undefined, mostBytes: number): Uint8Array {
    if (path === undefined) return readAtMost(0, mostBytes);
    const descriptor = fs.openSync(toNode(path), "r");
    try {
      return readAtMost(descriptor, mostBytes);
    } finally {
      fs.closeSync(descriptor);
    }
  },

  write: (path: string, bytes: Uint8Array): void => fs.writeFileSync(toNode(path), bytes),
  makeLink: (target: string, path: string): void => fs.symlinkSync(target, toNode(path)),
  makeFolder: (path: string): unknown => fs.mkdirSync(toNode(path), { recursive: true }),
  makeTemporaryFolder: (): string => toRust(fs.mkdtempSync(join(tmpdir(), "sandtable-"))),
  removeFolder: (path: string): void => fs.rmSync(toNode(path), { recursive: true }),

  workingFolder: (): string => toRust(process.cwd()),
  homeFolder: (): string => toRust(homedir()),
  environment: (): [string, string | undefined][] => Object.entries(process.env),
  git(words: string[], input: Uint8Array): Uint8Array | undefined {
    const { error, status, stdout } = spawnSync("git", words.map(toNode), { input, maxBuffer: Infinity });
    if (error && status === null) throw error;
    return status === 0 ? stdout : undefined;
  },

  print(descriptor: number, bytes: Uint8Array): void {
    for (let written = 0; written < bytes.length; ) {
      written += whenReady(() => fs.writeSync(descriptor, bytes, written));
    }
  },
  isStderrATerminal: (): boolean => isatty(2),
};

function readAtMost(descriptor: number, mostBytes: number): Uint8Array {
  const chunks: Uint8Array[] = [];
  for (let left = mostBytes; left > 0; ) {
    const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
    const count = whenReady(() => fs.readSync(descriptor, chunk));
    if (count === 0) break;
    chunks.push(chunk.subarray(0, count));
    left -= count;
  }
  return Buffer.concat(chunks);
}

/** A parent such as npm may leave its pipes non-blocking, and Rust's calls cannot wait for the event loop. */
function whenReady(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
