// The engine's side of the page: it holds one run, and answers questions about it at any time in it.

import { Cluster, type Files, load, type Question } from "sandtable";
import { messageOf } from "../words";

let latest: Cluster | undefined;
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
  return { ...cluster.overview(), findings: cluster.findings({ fixes: false }), hasAssumptions };
}

const service = {
  async load(engine: WebAssembly.Module) {
    await load(engine);
  },
  /** Plays the files, and then the lines typed at the console. */
  async open(files: Files, typed: string[]) {
    forgetEarlier();
    latest?.close();
    latest = await Cluster.open({ files });
    for (const line of typed) latest.exec(line);
    return outcome();
  },
  exec(line: string) {
    forgetEarlier();
    at(null).exec(line);
    return outcome();
  },
  fixes: () => at(null).findings(),
  complete: (line: string) => at(null).complete(line),
  writtenAssumptions: () => at(null).writtenAssumptions(),
  withSteps: (lines: string) => at(null).withSteps(lines),
  markdown: () => at(null).markdown(),
  whatIf: (question: Question) =>
    at(null).whatIf(question, { onProgress: (done, total) => reply({ progress: { done, total } }) }),

  picture: (time: number | null) => at(time).picture(),
  ports: (time: number | null) => at(time).ports(),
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
