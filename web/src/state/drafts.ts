// Work saved in the browser. Each scenario that has been edited is a draft of its own, so none overwrites another.

import { MOST_SAVED } from "./limits";
import type { Workspace } from "./workspace";

const DRAFT = "sandtable:draft:";
const LATEST = "sandtable:latest";

export interface Draft extends Workspace {
  format: 1;
  id: string;
  savedAt: number;
}

/** A setting or a draft. A browser that forbids storage has none. */
export function stored(key: string): string | null {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

/** Returns false if the store is full or forbidden. */
export function store(key: string, value: string): boolean {
  try {
    localStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}

export function readDraft(id: string): Draft | null {
  try {
    const draft = JSON.parse(stored(DRAFT + id) ?? "null") as Draft;
    const isWhole = draft.files.every((file) => typeof file.name === "string" && typeof file.text === "string");
    const isPinWhole = Object.values(draft.before ?? {}).every((text) => typeof text === "string");
    return draft.format === 1 && typeof draft.comment === "string" && isWhole && isPinWhole ? { ...draft, id } : null;
  } catch {
    return null;
  }
}

/** The draft that was edited last, which the page opens on. */
export function latestDraft(): Draft | null {
  return readDraft(stored(LATEST) ?? "") ?? allDrafts()[0] ?? null;
}

/** Gives the draft as it was saved, or null if it could not be. */
export function saveDraft(id: string, workspace: Workspace): Draft | null {
  if (workspace.files.reduce((sum, { text }) => sum + text.length, 0) > MOST_SAVED) return null;
  const draft: Draft = { format: 1, id, savedAt: Date.now(), ...workspace };
  return store(DRAFT + id, JSON.stringify(draft)) && store(LATEST, id) ? draft : null;
}

/** Whether another tab has saved over this draft. */
export function isOvertaken(draft: Draft): boolean {
  return (readDraft(draft.id) ?? draft).savedAt !== draft.savedAt;
}

export function deleteDraft(id: string): void {
  localStorage.removeItem(DRAFT + id);
}

/** The newest first. */
export function allDrafts(): Draft[] {
  try {
    const ids = Object.keys(localStorage).flatMap((key) => (key.startsWith(DRAFT) ? [key.slice(DRAFT.length)] : []));
    return ids.flatMap((id) => readDraft(id) ?? []).sort((a, b) => b.savedAt - a.savedAt);
  } catch {
    return [];
  }
}
