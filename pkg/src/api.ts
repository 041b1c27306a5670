import type { Finding, Step, Verdict } from "./generated.js";

/** An object of Nomad's HTTP API, with Nomad's field names. */
// biome-ignore lint/suspicious/noExplicitAny: as from JSON.parse; the fields are Nomad's to document.
export type ApiObject = Record<string, any>;

/** The cluster's state at one moment. */
export interface Snapshot {
  label: string;
  nodes: ApiObject[];
  jobs: ApiObject[];
  allocations: ApiObject[];
  evaluations: ApiObject[];
  deployments: ApiObject[];
  volumes: ApiObject[];
}

/** What `sandtable run --json` prints. */
export interface Report {
  format: 1;
  nomad_version: string;
  seed: number;
  verdict: Verdict;
  steps: Step[];
  snapshots: Snapshot[];
  findings: Finding[];
}
