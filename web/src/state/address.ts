// Which scenario the address names, and saving it once it has been edited.
//
// No fragment is the latest work. `#example=ID`, `#new` and a share link open untouched, and become a new draft at the
// first edit. A draft made from a link is reached by `#saved=ID` and never becomes the latest work.

import { effect, signal } from "@preact/signals";
import { fileKind, readBundle } from "sandtable/editor";
import { messageOf } from "../words";
import { type Draft, latestDraft, readDraft, saveDraft } from "./drafts";
import { examples } from "./examples";
import { checkBundle, FILE_BYTES } from "./limits";
import { LINK_PREFIX, unpack } from "./link";
import { complain, notice } from "./notices";
import { BLANK, fromFiles, open, type Workspace, workspace } from "./workspace";

interface Origin {
  workspace: Workspace;
  draftId?: string;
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
  return origin.isSample === true && origin.draftId === undefined;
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
    show(await resolve(location.hash));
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
  if (next.isBorrowed && !next.draftId && latestDraft()) {
    const action = { label: "Back to my work", run: () => go(withoutFragment()) };
    notice.value = { text: "Opened from a link. Your own work is still saved.", action };
  }
}

async function resolve(fragment: string): Promise<Origin> {
  const [, kind = "", id = ""] = /^#([^=]*)=?(.*)$/.exec(fragment) ?? [];
  const ofDraft = ({ id, comment, files }: Draft): Origin => ({ workspace: { comment, files }, draftId: id });
  if (fragment.startsWith(LINK_PREFIX)) return { workspace: parse(await unpack(fragment)), isBorrowed: true };
  if (/^v\d+$/.test(kind)) throw new Error("it was made by a newer sandtable");
  if (kind === "new") return { workspace: BLANK };
  if (kind === "saved") {
    const draft = readDraft(id);
    if (!draft) throw new Error("it names work that is saved in another browser. Ask for a link from Share");
    return { ...ofDraft(draft), isBorrowed: true };
  }
  const latest = kind === "example" ? null : latestDraft();
  if (latest) return ofDraft(latest);
  const example = examples.find((each) => each.id === (kind === "example" ? id : SAMPLE));
  if (!example) throw new Error(`there is no example named ${id}`);
  return { workspace: parse(example.bundle), isSample: example.id === SAMPLE };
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
  if (current === origin.workspace) return;
  const draftId = origin.draftId ?? Date.now().toString(36) + Math.random().toString(36).slice(2, 6);
  origin = { ...origin, workspace: current, draftId };
  isUnsaved.value = !saveDraft(draftId, current, !origin.isBorrowed);
  const fragment = origin.isBorrowed ? `#saved=${draftId}` : "";
  if (!isUnsaved.peek() && location.hash !== fragment) history.replaceState(null, "", withoutFragment() + fragment);
}

export function withoutFragment(): string {
  return location.href.replace(/#.*/, "");
}
