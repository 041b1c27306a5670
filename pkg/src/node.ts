// A folder on disk as a scenario. This needs Node, and so is apart from the rest.

import { readdir, readFile, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { decode } from "./editor.js";
import { ask, call, load, text } from "./engine.js";
import { SandtableError } from "./error.js";
import { checkKeys, type Files, type Scenario, snapshotOf } from "./scenario.js";

export interface FolderOptions {
  /** Is asked of each file and folder, by its path within the folder. */
  exclude?: (name: string) => boolean;
}

/** A larger file is read only if its name says that it is Nomad's. */
const MOST_BYTES = 16 << 20;

/** The files of a folder that could matter, and those that they refer to. Hidden ones and `node_modules` are left out. */
export async function readFolder(folder: string, options: FolderOptions = {}): Promise<Scenario> {
  checkKeys(options, ["exclude"], "the second argument of readFolder");
  await load();
  const texts = new Map<string, string>();
  for (const name of await namesIn(text(folder, "a folder"), folder, options)) {
    const content = await readText(join(folder, name), name);
    if (content !== null) texts.set(name, content);
  }
  const kept = [...texts].filter(([name, content]) => call((engine) => engine.may_matter(name, content)));
  const found = kept.map(([name]) => name);
  let files: Files = Object.fromEntries(kept);
  for (;;) {
    const missing = ask<string[]>((engine) => engine.missing_files(...snapshotOf({ files, found })));
    const isMissing = (name: string) => missing.some((each) => `${name}/`.startsWith(`${each}/`));
    const more = [...texts].filter(([name]) => !Object.hasOwn(files, name) && isMissing(name));
    if (more.length === 0) return { files, found };
    files = { ...files, ...Object.fromEntries(more) };
  }
}

/** In the order in which files of one job are run. Links to folders are not followed. */
async function namesIn(top: string, folder: string, options: FolderOptions): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const names: string[] = [];
  for (const entry of entries.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))) {
    const path = join(folder, entry.name);
    const name = relative(top, path).split(sep).join("/");
    if (entry.name.startsWith(".") || entry.name === "node_modules" || options.exclude?.(name)) continue;
    names.push(...(entry.isDirectory() ? await namesIn(top, path, options) : [name]));
  }
  return names;
}

/** Null for what is plainly not one of a scenario's files. */
async function readText(path: string, name: string): Promise<string | null> {
  const isNomads = call((engine) => engine.may_matter(name, ""));
  try {
    const file = await stat(path);
    return file.isFile() && (isNomads || file.size <= MOST_BYTES) ? decode(await readFile(path)) : null;
  } catch (cause) {
    if (!isNomads) return null;
    throw new SandtableError("parse", `cannot read ${name}: ${cause instanceof Error ? cause.message : cause}`, {
      cause,
    });
  }
}
