// The words and tones for the states of nodes and allocations.

import type { AllocSummary, NodeSummary } from "sandtable";
import type { Tone } from "../parts";

export function nodeState(node: NodeSummary): [Tone, string] {
  const extras = [
    !node.powered && node.status !== "not started" && node.status !== "failed to start" && "powered off",
    node.partitioned && "partitioned",
    node.draining ? "draining" : !node.eligible && node.status === "ready" && "ineligible",
  ].filter((extra) => extra !== false);
  const words = [...(node.status === "ready" && extras.length > 0 ? [] : [node.status]), ...extras].join(", ");
  if (node.status === "down" || node.status === "failed to start") return ["error", words];
  if (node.status === "not started" || node.status === "initializing") return ["waiting", words];
  return [words === "ready" ? "ok" : "warning", words];
}

export function allocState({ status, desired, healthy }: AllocSummary): [Tone, string] {
  if (status === "failed" || status === "lost") return ["error", status];
  if (status === "unknown") return ["warning", status];
  if (status === "complete") return ["note", status];
  if (desired !== "run") return ["waiting", "stopping"];
  if (healthy === false) return ["error", "unhealthy"];
  if (status === "pending") return ["waiting", status];
  return ["ok", healthy ? "healthy" : status];
}
