import { SandtableError } from "./error.js";
import type { PassedOver } from "./generated.js";

/** Texts by file name, as in a folder that `sandtable run` is given. */
export type Files = Record<string, string>;

export interface Scenario {
  files: Files;
  /** Wins over `cluster.hcl`. The default is 1. */
  seed?: number;
  /** Such as `"1.9.7"`. Wins over `cluster.hcl`. */
  nomadVersion?: string;
  /** As `-var`. */
  vars?: Record<string, string>;
  /** As `-var-file`: names among `files`. */
  varFiles?: string[];
  /** Raises the budget of simulated events in one step. */
  maxEvents?: number;
  /** Names among `files` that were found in a folder, and so may be anyone's. `readFolder` sets it. */
  found?: string[];
  /** Files of that folder that look like Nomad's and were not read, each with why. `readFolder` sets it too. */
  passedOver?: Record<string, PassedOver>;
}

const KEYS = ["files", "seed", "nomadVersion", "vars", "varFiles", "maxEvents", "found", "passedOver"];

/** A copy for the engine, so that what the caller changes later cannot change a replay. */
export function snapshotOf(scenario: Scenario): [files: Files, options: object] {
  checkKeys(scenario, KEYS, "a scenario");
  const { files, seed, nomadVersion, vars = {}, varFiles = [], maxEvents, found = [], passedOver = {} } = scenario;
  const options = {
    seed,
    nomad_version: nomadVersion,
    vars,
    var_files: varFiles,
    max_events: maxEvents,
    found,
    passed_over: passedOver,
  };
  checkKeys(files, undefined, "`files`");
  try {
    return structuredClone([files, options]);
  } catch (cause) {
    throw new SandtableError("argument", "a scenario holds only strings, numbers and plain objects", { cause });
  }
}

/** A misspelt option would otherwise be ignored, and change the answer without a word. */
export function checkKeys(value: unknown, known: string[] | undefined, what: string): void {
  if (Object.prototype.toString.call(value) !== "[object Object]") {
    throw new SandtableError("argument", `${what} must be a plain object`);
  }
  const unknown = known && Object.keys(value as object).find((key) => !known.includes(key));
  if (unknown) throw new SandtableError("argument", `${what} has no \`${unknown}\`; it takes ${known.join(", ")}`);
}
