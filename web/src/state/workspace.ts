// The scenario being edited. All that decides a run is in its files, so a shared bundle runs alike anywhere.

import { batch, computed, signal } from "@preact/signals";
import type { Files, Place } from "sandtable";
import { setAttribute } from "sandtable/editor";
import { attempt, notice } from "./notices";

export interface File {
  name: string;
  text: string;
}

export interface Workspace {
  /** A title on the first line, then what to look at. */
  comment: string;
  files: File[];
}

export const UNTITLED = "untitled";
export const BLANK: Workspace = { comment: "", files: [{ name: UNTITLED, text: "" }] };

export const workspace = signal(BLANK);
/** Counts the scenarios that have been opened. Whatever belongs to one is dropped when it changes. */
export const opening = signal(0);
/** Where the editor should put its cursor. A new object each time, so that the same place can be asked for twice. */
export const target = signal<Place | null>(null);

const chosenName = signal("");
export const activeFile = computed(() => {
  const { files } = workspace.value;
  return files.find((file) => file.name === chosenName.value) ?? files[0] ?? { name: UNTITLED, text: "" };
});

/** What the engine is given. An empty new tab is not a file yet. */
export const files = computed<Files>(() => {
  const written = workspace.value.files.filter((file) => file.text !== "" || !file.name.startsWith(UNTITLED));
  return Object.fromEntries(written.map((file) => [file.name, file.text]));
});

export const past = signal<Workspace[]>([]);
export const future = signal<Workspace[]>([]);

export function fromFiles(comment: string, texts: Files): Workspace {
  const list = Object.entries(texts).map(([name, text]) => ({ name, text }));
  return { comment, files: list.length > 0 ? list : BLANK.files };
}

export function open(next: Workspace, firstTab = ""): void {
  batch(() => {
    workspace.value = next;
    chosenName.value = firstTab;
    past.value = [];
    future.value = [];
    target.value = null;
    opening.value += 1;
  });
}

export function select(name: string): void {
  chosenName.value = name;
}

export function reveal(place: Place): void {
  batch(() => {
    select(place.file);
    target.value = { ...place };
  });
}

export function textOf(name: string): string | undefined {
  return workspace.peek().files.find((file) => file.name === name)?.text;
}

/** Typing. The editor keeps its own history of it. */
export function type(name: string, text: string): void {
  batch(() => {
    workspace.value = withTexts({ [name]: text });
    future.value = [];
  });
}

/** A change that the page makes for the user, and that Undo takes back. */
function change(next: Workspace, said: string | null, tab?: string): void {
  batch(() => {
    past.value = [...past.value.slice(-99), workspace.value];
    future.value = [];
    workspace.value = next;
    if (tab !== undefined) select(tab);
    if (said) notice.value = { text: said, action: { label: "Undo", run: undo } };
  });
}

/** Replaces or adds files, and shows the first of them. */
export function write(texts: Files, said: string | null): void {
  change(withTexts(texts), said, Object.keys(texts)[0]);
}

/** Sets a top-level attribute of an HCL file, which is made if need be. The tab does not change. */
export function writeAttribute(name: string, attribute: string, expression: string): Promise<void> {
  return attempt(`${attribute} could not be written to ${name}`, () => {
    change(withTexts({ [name]: setAttribute(name, textOf(name) ?? "", attribute, expression) }), null);
  });
}

/** A scenario reads only one of each, so a second would go unread. */
export function isSingular(name: string): boolean {
  return name === "cluster.hcl" || name === "steps.txt";
}

/** Adds files under names that are free. They take the place of empty new tabs, and of singular namesakes. */
export function add(added: File[], said: string | null): void {
  const { comment } = workspace.peek();
  const isReplaced = (name: string) => isSingular(name) && added.some((file) => file.name === name);
  const list = workspace.peek().files.filter(({ name }) => Object.hasOwn(files.peek(), name) && !isReplaced(name));
  for (const { name, text } of added) list.push({ name: freeName(name, list), text });
  change({ comment, files: list }, said, list.at(-1)?.name);
}

export function rename(from: string, to: string, said: string | null = null): void {
  const { comment, files: list } = workspace.peek();
  const others = list.filter((file) => file.name !== from);
  const name = freeName(to, others);
  change({ comment, files: list.map((file) => (file.name === from ? { ...file, name } : file)) }, said, name);
}

export function remove(name: string): void {
  const { comment, files: list } = workspace.peek();
  const rest = list.filter((file) => file.name !== name);
  change({ comment, files: rest.length > 0 ? rest : BLANK.files }, textOf(name) ? `Removed ${name}.` : null);
}

export function undo(): void {
  move(past, future);
}

export function redo(): void {
  move(future, past);
}

function move(from: typeof past, to: typeof past): void {
  const next = from.peek().at(-1);
  if (!next) return;
  batch(() => {
    from.value = from.value.slice(0, -1);
    to.value = [...to.value, workspace.value];
    workspace.value = next;
    notice.value = null;
  });
}

function withTexts(texts: Files): Workspace {
  const { comment, files: list } = workspace.peek();
  const changed = new Map([...list.map((file) => [file.name, file.text] as const), ...Object.entries(texts)]);
  return { comment, files: [...changed].map(([name, text]) => ({ name, text })) };
}

/** `web.nomad.hcl`, or else `web-2.nomad.hcl`. */
function freeName(wanted: string, taken: File[]): string {
  let name = wanted;
  for (let serial = 2; taken.some((file) => file.name === name); serial++) {
    name = wanted.replace(/(\.[^/]*)?$/, (ending) => `-${serial}${ending}`);
  }
  return name;
}
