// An allocation's events bear its client's time, and the views show what the servers know. They hear a little later.

import type { Cluster, Mark } from "sandtable";

/** Each look is a replay, so the search is no finer than this. */
const GRAIN_MS = 50;

/** The first time at which the views show this event of an allocation. */
export function whenHeard(run: Cluster, allocation: string, mark: Mark): number {
  const timeAfter = (grains: number) => mark.time_ms + grains * GRAIN_MS;
  const end = run.overview().now_ms;
  const isHeardAfter = (grains: number) => {
    if (timeAfter(grains) >= end) return true;
    const then = run.at(timeAfter(grains));
    const marks = marksOf(then, allocation);
    then.close();
    return marks.some(({ time_ms, kind }) => time_ms >= mark.time_ms && kind === mark.kind);
  };
  let [tooEarly, lateEnough] = [-1, 0];
  while (!isHeardAfter(lateEnough)) [tooEarly, lateEnough] = [lateEnough, 2 * lateEnough + 3];
  while (lateEnough - tooEarly > 1) {
    const middle = Math.floor((tooEarly + lateEnough) / 2);
    if (isHeardAfter(middle)) lateEnough = middle;
    else tooEarly = middle;
  }
  return timeAfter(lateEnough);
}

function marksOf(cluster: Cluster, allocation: string): Mark[] {
  const lanes = cluster.timelines().flatMap((timeline) => timeline.lanes);
  const tasks = cluster.allocation(allocation)?.tasks ?? [];
  return [
    ...lanes.flatMap((lane) => (lane.allocation === allocation ? lane.marks : [])),
    ...tasks.flatMap((task) => task.events),
  ];
}
