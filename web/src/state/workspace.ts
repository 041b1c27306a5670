// The scenario being edited. All that decides a run is in its files, so a shared bundle runs alike anywhere.

import { batch, computed, signal } from "@preact/signals";
import type { Files, Place } from "sandtable";
import { followRename, ownFiles, setAttribute, withApplied } from "sandtable/editor";
import { type Change, reverse } from "./history";
import { FILE_BYTES } from "./limits";
import { attempt, notice } from "./notices";

export interface File {
  name: string;
  text: string;
}

export interface Workspace {
  /** A title on the first line, then what to look at. */
  comment: string;
  files: File[];
  /** The files as they were pinned. While it is there, the present files are played as a change to these. */
  before?: Files;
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

export const before = computed(() => workspace.value.before);

export function pin(): void {
  workspace.value = { ...workspace.peek(), before: files.peek() };
}

export function unpin(): void {
  workspace.value = { ...workspace.peek(), before: undefined };
}

export const past = signal<Change[]>([]);
export const future = signal<Change[]>([]);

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

/** The name under which the scenario keeps, or would keep, its `cluster.hcl` or its `steps.txt`. */
export function ownFile(which: "cluster" | "steps"): string {
  return ownFiles(readable(workspace.peek().files))[which];
}

/** Typing. The editor keeps its own history of it. */
export function type(name: string, text: string): void {
  setFiles(withTexts(workspace.peek().files, { [name]: text }));
}

/** A change that the page makes for the user, and that Undo takes back. */
function change(
  after: File[],
  { said, tab, renamed }: { said?: string; tab?: string; renamed?: Change["renamed"] },
): void {
  batch(() => {
    past.value = [...past.value.slice(-99), { before: workspace.value.files, after, renamed }];
    future.value = [];
    setFiles(after);
    if (tab !== undefined) select(tab);
    // An earlier message's Undo would now take back this change instead.
    notice.value = said ? { text: said, actions: [{ label: "Undo", run: undo }] } : null;
  });
}

function setFiles(list: File[]): void {
  workspace.value = { ...workspace.peek(), files: list.length > 0 ? list : BLANK.files };
}

/** Replaces or adds files, and shows the first of them. */
export function write(texts: Files, said?: string): void {
  change(withTexts(workspace.peek().files, texts), { said, tab: Object.keys(texts)[0] });
}

/** Sets a top-level attribute of an HCL file, which is made if need be, or with null removes it. The tab stays. */
export function writeAttribute(name: string, attribute: string, expression: string | null): Promise<void> {
  return attempt(`${attribute} could not be written to ${name}`, () => {
    const text = setAttribute(name, textOf(name) ?? "", attribute, expression);
    change(withTexts(workspace.peek().files, { [name]: text }), {});
  });
}

/**
 * Adds files, each in the place of the one that it `replaces` or else under a name that is free, and has the steps
 * play the new ones. Empty new tabs go. Gives the files under the names that they got.
 */
export function add(arrivals: (File & { replaces?: string })[]): File[] {
  let list = workspace.peek().files.filter(({ name }) => Object.hasOwn(files.peek(), name));
  const added = arrivals.map(({ name, text, replaces }) => {
    const file = { name: replaces ?? freeName(name, list), text };
    list = replaces ? withTexts(list, { [replaces]: text }) : [...list, file];
    return file;
  });
  // Steps that come with the files are taken as they are.
  const { steps } = ownFiles(readable(list));
  const fresh = added.some(({ name }) => name === steps) ? [] : added.filter(({ name }) => !textOf(name));
  change(
    withTexts(
      list,
      withApplied(
        readable(list),
        fresh.map(({ name }) => name),
      ),
    ),
    { tab: added.at(-1)?.name },
  );
  return added;
}

/** Adds a step for a file that `steps.txt` leaves out. */
export function addStepFor(name: string): void {
  write(withApplied(readable(workspace.peek().files), [name]), `Added a step that applies ${name}.`);
}

/** What refers to the file follows it. */
export function rename(from: string, to: string): void {
  const list = workspace.peek().files;
  const name = freeName(
    to,
    list.filter((file) => file.name !== from),
  );
  const followed = followRename(readable(list), from, name);
  const others = Object.keys(followed).filter((each) => each !== from);
  const said = others.length > 0 ? `Renamed to ${name}, also in ${others.join(" and ")}.` : undefined;
  const after = withTexts(list, followed).map((file) => (file.name === from ? { ...file, name } : file));
  change(after, { said, tab: name, renamed: { from, to: name } });
}

export function remove(name: string): void {
  const list = workspace.peek().files;
  const rest = withTexts(list, followRename(readable(list), name, null)).filter((file) => file.name !== name);
  change(rest, { said: textOf(name) ? `Removed ${name}.` : undefined });
}

export function undo(): void {
  move(past, future);
}

export function redo(): void {
  move(future, past);
}

function move(from: typeof past, to: typeof past): void {
  const last = from.peek().at(-1);
  if (!last) return;
  const { change: reversal, typedOver } = reverse(last, workspace.peek().files);
  batch(() => {
    from.value = from.value.slice(0, -1);
    to.value = [...to.value, reversal];
    if (activeFile.value.name === reversal.renamed?.from) select(reversal.renamed.to);
    setFiles(reversal.after);
    const text = `Left ${typedOver.join(" and ")} as you typed it, since you have changed the same lines.`;
    notice.value = typedOver.length > 0 ? { text } : null;
  });
}

function withTexts(list: File[], texts: Files): File[] {
  const changed = new Map([...list.map((file) => [file.name, file.text] as const), ...Object.entries(texts)]);
  return [...changed].map(([name, text]) => ({ name, text }));
}

/** For questions about which file is which, asked on the page's own thread: the largest go by their names alone. */
function readable(list: File[]): Files {
  return Object.fromEntries(list.map(({ name, text }) => [name, text.length <= FILE_BYTES ? text : ""]));
}

/** `web.nomad.hcl`, or else `web-2.nomad.hcl`. */
function freeName(wanted: string, taken: File[]): string {
  let name = wanted;
  for (let serial = 2; taken.some((file) => file.name === name); serial++) {
    name = wanted.replace(/(\.[^/]*)?$/, (ending) => `-${serial}${ending}`);
  }
  return name;
}
