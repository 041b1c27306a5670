// A folder on disk as a scenario. This needs Node, and so is apart from the rest.

import { ask, load, text } from "./engine.js";
import { SandtableError } from "./error.js";
import type { PassedOver } from "./generated.js";
import { host, toRust } from "./host.js";
import { checkKeys, type Files, type Scenario } from "./scenario.js";

export interface FolderOptions {
  /** As `--exclude`: lines of a `.gitignore`. */
  exclude?: string[];
}

/** The files that `sandtable run FOLDER` would play. */
export async function readFolder(folder: string, options: FolderOptions = {}): Promise<Scenario> {
  checkKeys(options, ["exclude"], "the second argument of readFolder");
  const { exclude = [] } = options;
  if (!Array.isArray(exclude)) throw new SandtableError("argument", "`exclude` must be an array of globs");
  const [path, globs] = [toRust(text(folder, "a folder")), exclude.map((glob) => text(glob, "a glob"))];
  await load();
  type Read = [Files, string[], Record<string, PassedOver>];
  const [files, found, passedOver] = ask<Read>((engine) => engine.read_folder(host, path, globs));
  return { files, found, passedOver };
}
