// Undoing a change that the page made, and only that: what has been typed since stays.

import { merge } from "./merge";
import type { File } from "./workspace";

export interface Change {
  before: File[];
  after: File[];
  renamed?: { from: string; to: string };
}

interface Reversal {
  /** From the files as they are to the files without the change. Reversing it redoes the change. */
  change: Change;
  /** The files that stay as they are, because the very words that changed have been typed over. */
  typedOver: string[];
}

export function reverse({ before, after, renamed }: Change, now: File[]): Reversal {
  const byFormerName = (files: File[]) =>
    new Map(files.map(({ name, text }) => [name === renamed?.to ? renamed.from : name, text]));
  const [wanted, made, present] = [
    new Map(before.map((it) => [it.name, it.text])),
    byFormerName(after),
    byFormerName(now),
  ];
  const files: File[] = [];
  const typedOver: string[] = [];
  for (const name of new Set([...wanted.keys(), ...present.keys()])) {
    const typed = present.get(name) ?? "";
    const merged = merge(made.get(name) ?? "", wanted.get(name) ?? "", typed);
    if (merged === null) typedOver.push(name);
    const text = merged ?? typed;
    if (wanted.has(name) || text.trim() !== "") files.push({ name, text });
  }
  return {
    change: { before: now, after: files, renamed: renamed && { from: renamed.to, to: renamed.from } },
    typedOver,
  };
}
