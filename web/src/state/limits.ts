// The bounds that keep the tab alive. The engine has the others, and names them in findings.

import { number } from "../words";

export const MIB = 2 ** 20;
/** The engine's limit on one file, `state.json` apart. */
export const FILE_BYTES = 4 * MIB;
export const SCENARIO_BYTES = 64 * MIB;
/** Past this many characters a file is kept and played, but not shown. */
export const MOST_EDITED = 2 * FILE_BYTES;
/** No browser stores more characters than this for one site. */
export const MOST_SAVED = 10 * MIB;

/** A browser's longest string is just short of the engine's 512 MiB, and each run copies it. */
const STATE_BYTES = 256 * MIB;
const MOST_FILES = 2000;
const LONGEST_NAME = 1000;

/** Before files are read. */
export function checkSizes(files: { name: string; size: number }[]): void {
  checkCount(files.length);
  const total = (ofState: boolean) =>
    files.reduce((sum, { name, size }) => (/(^|\/)state\.json$/.test(name) === ofState ? sum + size : sum), 0);
  if (total(false) > SCENARIO_BYTES) throw new Error("the limit on all files together is 64 MiB");
  if (total(true) > STATE_BYTES) throw new Error("the page's limit on state.json is 256 MiB; use `sandtable run`");
}

/** Before a bundle is read. */
export function checkBundle(text: string): void {
  let files = 0;
  for (const [marker] of text.matchAll(/^--[^\S\n].*[^\S\n]--[^\S\n]*$/gm)) {
    if (marker.length > LONGEST_NAME) throw new Error(`the limit on a file's name is ${number(LONGEST_NAME)} letters`);
    checkCount(++files);
  }
}

export function checkCount(files: number): void {
  if (files > MOST_FILES) throw new Error(`the page's limit is ${number(MOST_FILES)} files; use \`sandtable run\``);
}
