import type { ApiObject, Report } from "./api.js";
import { Cluster, type DiffOptions, type WhatIfOptions } from "./cluster.js";
import { ask, load, text } from "./engine.js";
import type { Answer, Diff, Question } from "./generated.js";
import { checkKeys, type Files, type Scenario, snapshotOf } from "./scenario.js";

export type * from "./api.js";
export { type ErrorCode, SandtableError } from "./error.js";
export type * from "./generated.js";
export type { DiffOptions, Files, Scenario, WhatIfOptions };
export { Cluster, load };

/** Plays a scenario and gives what `sandtable run --json` prints. Files that cannot be read give findings. */
export function simulate(scenario: Scenario): Promise<Report> {
  return using(Cluster.open(scenario), (cluster) => cluster.report());
}

/** Plays a scenario, then answers a question about it as `sandtable whatif --json` does. */
export function whatIf(scenario: Scenario, question: Question, options?: WhatIfOptions): Promise<Answer> {
  return using(Cluster.open(scenario), (cluster) => cluster.whatIf(question, options));
}

/** Says what a change does to a running cluster, as `sandtable diff --json` does. */
export function diff(before: Scenario, after: Scenario, options?: DiffOptions): Promise<Diff> {
  return using(Cluster.openChange(before, after), (cluster) => cluster.diff(options));
}

async function using<T>(opening: Promise<Cluster>, use: (cluster: Cluster) => T | Promise<T>): Promise<T> {
  const cluster = await opening;
  try {
    return await use(cluster);
  } finally {
    cluster.close();
  }
}

export interface ParseOptions extends Pick<Scenario, "nomadVersion" | "vars" | "varFiles"> {
  /** The jobspec's name in errors. */
  name?: string;
  /** What `file()` and `varFiles` can read. */
  files?: Files;
}

/** Reads a jobspec, HCL2 or JSON, into the `Job` that `nomad job run -output` prints. */
export async function parseJob(jobspec: string, options: ParseOptions = {}): Promise<ApiObject> {
  checkKeys(options, ["name", "files", "nomadVersion", "vars", "varFiles"], "the second argument of parseJob");
  const { name = "job.nomad.hcl", files = {}, ...rest } = options;
  const given = snapshotOf({ files, ...rest });
  await load();
  return ask((engine) => engine.parse_job(text(name, "`name`"), text(jobspec, "a jobspec"), ...given));
}
