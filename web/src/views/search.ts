// The Cluster view's search.

import type { AllocSummary, NodeSummary } from "sandtable";

export function isFound(node: NodeSummary, typed: string): boolean {
  return holds(node.name, typed) || allocationsFound(node, typed).length > 0;
}

/** Those that match by name or by the start of their id. Where only the node's name does, all of them. */
export function allocationsFound(node: NodeSummary, typed: string): AllocSummary[] {
  const isMatch = ({ name, group, id }: AllocSummary) =>
    holds(name, typed) || holds(group, typed) || (typed.trim().length >= SHORTEST_ID && id.startsWith(typed.trim()));
  const found = node.allocations.filter(isMatch);
  return found.length === 0 && holds(node.name, typed) ? node.allocations : found;
}

/** Fewer letters would begin some id by chance. */
const SHORTEST_ID = 4;

function holds(name: string, typed: string): boolean {
  return name.toLowerCase().includes(typed.trim().toLowerCase());
}
