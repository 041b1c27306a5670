// Takes a change back out of a text that has been typed in since.

import { diffArrays } from "diff";

/** Past this many differing pieces, two texts are taken to have nothing in common. */
const MOST_EDITS = 2000;

/** The pieces of the base from `from` up to `to` give way to `text`. */
interface Hunk {
  from: number;
  to: number;
  text: string;
}

const LINES = /.*\n|.+/g;
const WORDS = /[\w.-]+|[\s\S]/g;

/** `base` with the changes of both `one` and `other`, or null where they change the same words. */
export function merge(base: string, one: string, other: string): string | null {
  if (one === base || one === other) return other;
  if (other === base) return one;
  // The editor gives back LF, whatever the file came with.
  const withLf = (text: string) => text.replace(/\r\n?/g, "\n");
  return mergeBy(LINES, withLf(base), withLf(one), withLf(other));
}

function mergeBy(piece: RegExp, base: string, one: string, other: string): string | null {
  const split = (text: string): string[] => text.match(piece) ?? [];
  const pieces = split(base);
  const [ones, others] = [hunks(pieces, split(one)), hunks(pieces, split(other))];
  if (!ones || !others) return null;
  const merged: Hunk[] = [];
  for (const hunk of [...ones, ...others].sort((a, b) => a.from - b.from || a.to - b.to)) {
    const last = merged.at(-1);
    if (!last || last.to <= hunk.from) {
      merged.push(hunk);
      continue;
    }
    const isSameLine = piece === LINES && last.from === hunk.from && last.to === hunk.to && hunk.to === hunk.from + 1;
    const both = isSameLine ? mergeBy(WORDS, pieces[hunk.from] ?? "", last.text, hunk.text) : null;
    if (both === null) return null;
    last.text = both;
  }
  const before = (hunk: Hunk, index: number) => pieces.slice(merged[index - 1]?.to ?? 0, hunk.from).join("");
  return [...merged.map((hunk, index) => before(hunk, index) + hunk.text), ...pieces.slice(merged.at(-1)?.to)].join("");
}

/** Where as many pieces go as come, each is a hunk of its own, so that neighbouring lines do not clash. */
function hunks(base: string[], changed: string[]): Hunk[] | undefined {
  const parts = diffArrays(base, changed, { maxEditLength: MOST_EDITS });
  let at = 0;
  return parts?.flatMap(({ added, removed, value }, index) => {
    const from = at;
    if (!added) at += value.length;
    if (added && !parts[index - 1]?.removed) return [{ from, to: from, text: value.join("") }];
    if (!removed) return [];
    const next = parts[index + 1];
    const instead = next?.added ? next.value : [];
    if (instead.length !== value.length) return [{ from, to: at, text: instead.join("") }];
    return instead.map((text, offset) => ({ from: from + offset, to: from + offset + 1, text }));
  });
}
