// Which scenario the address names, and saving it once it has been edited.
//
// No fragment is the work that was edited last. `#example=ID`, `#new` and a share link open untouched, and become a new
// draft at the first edit. From then on the tab's history entry names that draft, so a reload comes back to it whatever
// other tabs have saved. `#saved=ID` opens a draft from the gallery.

import { effect, signal } from "@preact/signals";
import { fileKind, readBundle } from "sandtable/editor";
import { messageOf } from "../words";
import { type Draft, isOvertaken, latestDraft, readDraft, saveDraft } from "./drafts";
import { examples } from "./examples";
import { checkBundle, FILE_BYTES } from "./limits";
import { LINK_PREFIX, unpack } from "./link";
import { complain, notice } from "./notices";
import { BLANK, fromFiles, open, type Workspace, workspace } from "./workspace";

interface Origin {
  workspace: Workspace;
  /** As this tab last read or saved it. */
  draft?: Draft;
  isBorrowed?: boolean;
  isSample?: boolean;
}

/** The example that a newcomer sees. */
const SAMPLE = "start";

let origin: Origin = { workspace: BLANK };

/** True while the browser refuses to store the work on the page. */
export const isUnsaved = signal(false);

export async function followAddress(): Promise<void> {
  await visit(true);
  addEventListener("popstate", () => void visit(false));
  addEventListener("beforeunload", (event) => isUnsaved.peek() && event.preventDefault());
  effect(() => save(workspace.value));
}

/** Whether the page shows the sample, untouched. */
export function isSample(): boolean {
  return origin.isSample === true && origin.workspace === workspace.peek();
}

export function go(fragment: string): void {
  history.pushState(null, "", fragment);
  void visit(false);
}

export function openBundle(text: string): void {
  openNew(parse(text));
}

/** Returns false if the user chose to stay with unsaved work. */
export function openNew(next: Workspace): boolean {
  if (!mayLeave()) return false;
  history.pushState(null, "", "#new");
  show({ workspace: BLANK });
  open(next, firstJob(next));
  return true;
}

async function visit(isFirst: boolean): Promise<void> {
  if (!mayLeave()) return;
  try {
    const own = readDraft(history.state?.draft ?? "");
    show(own ? ofDraft(own) : await resolve(location.hash));
  } catch (error) {
    if (isFirst) show(await resolve(""));
    complain(`This link cannot be opened: ${messageOf(error)}.`);
  }
}

function mayLeave(): boolean {
  return !isUnsaved.peek() || confirm("This scenario could not be saved in the browser. Leave it anyway?");
}

function show(next: Origin): void {
  origin = next;
  isUnsaved.value = false;
  notice.value = null;
  open(next.workspace, firstJob(next.workspace));
  if (next.draft) history.replaceState({ draft: next.draft.id }, "");
  if (next.isBorrowed && latestDraft()) {
    const action = { label: "Back to my work", run: () => go(withoutFragment()) };
    notice.value = { text: "Opened from a link. Your own work is still saved.", actions: [action] };
  }
}

async function resolve(fragment: string): Promise<Origin> {
  const [, kind = "", id = ""] = /^#([^=]*)=?(.*)$/.exec(fragment) ?? [];
  if (fragment.startsWith(LINK_PREFIX)) return { workspace: parse(await unpack(fragment)), isBorrowed: true };
  if (/^v\d+$/.test(kind)) throw new Error("it was made by a newer sandtable");
  if (kind === "new") return { workspace: BLANK };
  if (kind === "saved") {
    const draft = readDraft(id);
    if (!draft) throw new Error("it names work that is saved in another browser. Ask for a link from Share");
    return ofDraft(draft);
  }
  const latest = kind === "example" ? null : latestDraft();
  if (latest) return ofDraft(latest);
  const example = examples.find((each) => each.id === (kind === "example" ? id : SAMPLE));
  if (!example) throw new Error(`there is no example named ${id}`);
  return { workspace: parse(example.bundle), isSample: example.id === SAMPLE };
}

function ofDraft(draft: Draft): Origin {
  return { workspace: { comment: draft.comment, files: draft.files, before: draft.before }, draft };
}

function parse(text: string): Workspace {
  checkBundle(text);
  const bundle = readBundle(text);
  if (!bundle) throw new Error("it holds no files");
  return fromFiles(bundle.comment, bundle.files);
}

function firstJob({ files }: Workspace): string | undefined {
  return files.find(({ name, text }) => text.length <= FILE_BYTES && fileKind(name, text) === "jobspec")?.name;
}

function save(current: Workspace): void {
  const isEmpty = current.files.every(({ text }) => text === "");
  if (current === origin.workspace || (isEmpty && !origin.draft)) return;
  const isForked = origin.draft !== undefined && isOvertaken(origin.draft);
  const id =
    origin.draft && !isForked ? origin.draft.id : Date.now().toString(36) + Math.random().toString(36).slice(2, 6);
  const draft = saveDraft(id, current);
  origin = { workspace: current, draft: draft ?? origin.draft };
  isUnsaved.value = draft === null;
  if (!draft) return;
  if (history.state?.draft !== id || location.hash !== "") history.replaceState({ draft: id }, "", withoutFragment());
  if (isForked) {
    const text = "Another tab has changed this scenario too. Both are kept, each on its own, under Examples.";
    notice.value = { text, stays: true };
  }
}

export function withoutFragment(): string {
  return location.href.replace(/#.*/, "");
}
