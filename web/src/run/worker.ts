// The engine's side of the page: it holds one run, and answers questions about it at any time in it.

import { type Attempt, Cluster, type Diff, type Files, load, type Mark, type Question, type Step } from "sandtable";
import { messageOf } from "../words";
import { whenHeard } from "./heard";

/** A line from the console. One that failed when it was typed is only shown, and never played again. */
export interface Typed {
  line: string;
  failure?: Step;
}

let latest: Cluster | undefined;
/** What `latest` has played: the files with their own steps, and then one attempt for each typed line. */
let played = { files: {} as Files, ownSteps: 0, attempts: [] as Attempt[], isChange: false };
let change: Diff | null = null;
let earlier: { time: number; cluster: Cluster } | undefined;

function at(time: number | null): Cluster {
  if (!latest) throw new Error("no scenario is open");
  if (time === null) return latest;
  if (earlier?.time !== time) {
    forgetEarlier();
    earlier = { time, cluster: latest.at(time) };
  }
  return earlier.cluster;
}

function forgetEarlier(): void {
  earlier?.cluster.close();
  earlier = undefined;
}

function outcome() {
  const cluster = at(null);
  const hasAssumptions = cluster.writtenAssumptions() !== null;
  const overview = cluster.overview();
  change = played.isChange ? cluster.diff() : null;
  const findings = change?.findings ?? cluster.findings({ fixes: false });
  const verdict = change?.verdict ?? overview.verdict;
  const steps = overview.steps.slice(0, played.ownSteps);
  return { ...overview, verdict, steps, attempts: played.attempts, findings, hasAssumptions, change };
}

function attempt({ line, failure }: Typed): void {
  played.attempts.push(failure ? { step: failure, is_kept: false } : at(null).attempt(line));
}

/** Typed lines and pinned files are not among the files that go with a summary. */
async function markdown(): Promise<string> {
  if (!played.isChange && !played.attempts.some(({ is_kept }) => is_kept)) return at(null).markdown();
  const untyped = await Cluster.open({ files: played.files });
  const summary = untyped.markdown();
  untyped.close();
  return summary;
}

const service = {
  async load(engine: WebAssembly.Module) {
    await load(engine);
  },
  /** Plays the files, as a change if some were pinned before them, and then the lines typed at the console. */
  async open(files: Files, typed: Typed[], before?: Files) {
    forgetEarlier();
    latest?.close();
    latest = await (before ? Cluster.openChange({ files: before }, { files }) : Cluster.open({ files }));
    played = { files, ownSteps: latest.overview().steps.length, attempts: [], isChange: before !== undefined };
    for (const each of typed) attempt(each);
    return outcome();
  },
  exec(line: string) {
    forgetEarlier();
    attempt({ line });
    return outcome();
  },
  fixes: () => change?.findings ?? at(null).findings(),
  complete: (line: string) => at(null).complete(line),
  writtenAssumptions: () => at(null).writtenAssumptions(),
  withSteps: (lines: string) => at(null).withSteps(lines),
  withUpdate: (group: string) => at(null).withUpdate(group),
  withCrash: (group: string) => at(null).withCrash(group),
  markdown,
  whenHeard: (allocation: string, mark: Mark) => whenHeard(at(null), allocation, mark),
  whatIf: (question: Question) =>
    at(null).whatIf(question, { onProgress: (done, total) => reply({ progress: { done, total } }) }),

  picture: (time: number | null) => at(time).picture(),
  ports: (time: number | null) => at(time).ports(),
  dependencies: (time: number | null) => at(time).dependencies(),
  task: (time: number | null, name: string) => at(time).task(name),
  timelines: (time: number | null) => at(time).timelines(),
  explain: (time: number | null, group: string) => at(time).explain(group),
  node: (time: number | null, name: string) => at(time).node(name),
  allocation: (time: number | null, id: string) => at(time).allocation(id),
};

export type Service = typeof service;
export type Request = { id: number; method: keyof Service; args: unknown[] };
export type Progress = { done: number; total: number };
export type Reply = { id: number; value: unknown } | { id: number; error: string } | { progress: Progress };

function reply(message: Reply): void {
  postMessage(message);
}

let queue = Promise.resolve();
addEventListener("message", ({ data: { id, method, args } }: MessageEvent<Request>) => {
  queue = queue.then(async () => {
    try {
      reply({ id, value: await (service[method] as (...given: unknown[]) => unknown)(...args) });
    } catch (error) {
      const hasCrashed = error instanceof Error && "code" in error && error.code === "crash";
      // An uncaught error makes the page replace this worker.
      if (hasCrashed) reportError(error);
      else reply({ id, error: messageOf(error) });
    }
  });
});
