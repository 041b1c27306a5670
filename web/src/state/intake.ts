// Text and files that arrive by paste, drop or the file picker.

import type { FileKind } from "sandtable";
import { excerpts, fileKind, readBundle, suggestName } from "sandtable/editor";
import { count } from "../words";
import { go, isSample, openBundle, openNew } from "./address";
import { folderOf, fromDrop, fromPicker, type Picked, read } from "./disk";
import { exampleOf } from "./examples";
import { checkBundle, checkSizes, FILE_BYTES } from "./limits";
import { LINK_PREFIX } from "./link";
import { type Action, attempt, notice } from "./notices";
import { activeFile, add, type File, fromFiles, ownFile, rename, textOf, UNTITLED, undo, workspace } from "./workspace";

export function acceptPastesAndDrops(): void {
  document.addEventListener("paste", (event) => {
    // The editor may have taken the event's target out of the page by now, but the path is as it was.
    const isField = (step: EventTarget) =>
      step instanceof Element && step.matches("input, textarea, .cm-editor, dialog");
    if (event.composedPath().some(isField) || !event.clipboardData) return;
    event.preventDefault();
    const { files } = event.clipboardData;
    void (files.length > 0 ? addFiles(fromPicker(files)) : addText(event.clipboardData.getData("text/plain")));
  });
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  document.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  const drop = (event: DragEvent) => {
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    event.stopPropagation();
    void addFiles(fromDrop(event.dataTransfer));
  };
  // Captured, or the editor would insert the file's text at the cursor.
  document.addEventListener("drop", drop, { capture: true });
}

/** Takes a paste into the editor that is more than an edit of the open file, and says whether it did. */
export function takePaste(pasted: DataTransfer, replacesAll: boolean): boolean {
  const text = pasted.getData("text/plain");
  if (pasted.files.length > 0 && text === "") {
    void addFiles(fromPicker(pasted.files));
    return true;
  }
  const isMarkdown = () => text.includes(LINK_PREFIX) && isBundle(text);
  if (text.length > FILE_BYTES || isMarkdown() || (replacesAll && isAnotherFile(text, activeFile.peek()))) {
    void addText(text);
    return true;
  }
  if (replacesAll && isOwnJobOverExample(text)) {
    leaveExample([{ name: suggestName(text), text }], addPasted);
    return true;
  }
  return false;
}

/** Whether a text that would replace all of the open file is no new wording of that file. */
function isAnotherFile(text: string, open: File): boolean {
  if (isBundle(text) || linkIn(text) || excerpts(text) !== null) return true;
  if (open.name.startsWith(UNTITLED) && open.text === "") return true;
  // An emptied file is still what its name says.
  const [comes, goes] = [fileKind(UNTITLED, text), fileKind(open.name, open.text.trim() || "?")];
  // Of the kinds that any text can be taken for, only a jobspec is surely another.
  if (comes === "variables") return goes === "jobspec";
  if (goes === "data") return comes === "jobspec" && open.text.trim() !== "";
  return comes !== "data" && comes !== goes;
}

function isOwnJobOverExample(text: string): boolean {
  return exampleOf(workspace.peek().comment) !== undefined && fileKind(UNTITLED, text) === "jobspec" && !hasJob(text);
}

/** Whether the scenario has a version of this job. */
function hasJob(text: string): boolean {
  const name = suggestName(text);
  const isAlike = (file: File) =>
    file.name === name || (file.text.length <= FILE_BYTES && suggestName(file.text) === name);
  return workspace.peek().files.some(isAlike);
}

/** After a paste has replaced all of the open file, as an edit of it. */
export function afterPasteOver(): void {
  const { name, text } = activeFile.peek();
  if (name.startsWith(UNTITLED)) rename(name, suggestName(text));
  offerToLeaveExample([activeFile.peek()]);
}

function addText(text: string): Promise<void> {
  return attempt("The pasted text could not be added", () => {
    checkSizes([{ name: "", size: text.length }]);
    if (text.trim() !== "") bringText({ name: suggestName(text), text }, addPasted);
  });
}

/** A folder or a bundle is a scenario of its own. Other files join the one that is open. */
export function addFiles(pending: Picked[] | Promise<Picked[]>): Promise<void> {
  return attempt("The files could not be added", async () => {
    const picked = await pending;
    const files = await read(picked);
    const [first] = files;
    if (!first) throw new Error("there is no text file among them");
    const folder = folderOf(picked);
    const isProse = /\.(txt|md)$/.test(first.name) && first.name !== "steps.txt" && !namesake(first.name);
    if (folder) openNew({ comment: folder, files });
    else if (files.length === 1 && first.name.endsWith(".txtar")) openBundle(first.text);
    else if (files.length === 1 && isProse) bringText(first, addNamed);
    else bring(files, addNamed);
  });
}

/** One of the two ways in which files join the open scenario. */
type Join = (files: File[]) => void;

/** A text with several files in it, such as a bug report, is taken apart, and opens as a scenario of its own. */
function bringText(whole: File, join: Join): void {
  const link = linkIn(whole.text);
  if (link) {
    go(link);
    return;
  }
  if (isBundle(whole.text)) {
    openBundle(whole.text);
    return;
  }
  const found = excerpts(whole.text);
  if (!found) {
    bring([whole], join);
  } else if (openNew(fromFiles("", found))) {
    notice.value = {
      text: `Found ${count(Object.keys(found).length, "file")} in the text, and left out the rest of it.`,
      actions: [{ label: "Keep it whole", run: () => openNew({ comment: "", files: [whole] }) }],
    };
  }
}

/** Someone who brings their own work to the page as it first opens does not want it on the sample's machines. */
function bring(files: File[], join: Join): void {
  const isNew = (file: File) => standsAlone(file) && !namesake(file.name);
  if (isSample() && files.some(isNew)) leaveExample(files, join);
  else join(files);
}

function standsAlone({ name, text }: File): boolean {
  const kinds: FileKind[] = ["jobspec", "agent-config", "state"];
  return kinds.includes(fileKind(name, text));
}

function leaveExample(files: File[], join: Join): void {
  const example = workspace.peek();
  if (!openNew({ comment: "", files })) return;
  notice.value = {
    text: `Started a new scenario with ${nameOf(files)}. Paste or drop more files to add to it.`,
    actions: [{ label: "Add to the example instead", run: () => openNew(example) && join(files) }],
  };
}

/** For files that have just joined an example, or replaced one of its own. The choice stays until it is made. */
function offerToLeaveExample(files: File[], told?: { text: string; actions: Action[] }): void {
  const example = exampleOf(workspace.peek().comment);
  if (!example || !files.some(standsAlone)) return;
  const leave = () => {
    const own = files.map(({ name, text }) => ({ name, text: textOf(name) ?? text }));
    openNew({ comment: "", files: own });
  };
  notice.value = {
    text: `${told?.text ?? ""} This is still the example “${example.title}”, with its machines.`.trim(),
    actions: [{ label: "Start a scenario of its own", run: leave }, ...(told?.actions ?? [])],
    stays: true,
  };
}

/** Pasted text has no name of its own, so it replaces only the file of which a scenario has one. */
function addPasted(files: File[]): void {
  addInPlaceOf(files, ownNamesake);
}

function addNamed(files: File[]): void {
  addInPlaceOf(files, (name) => ownNamesake(name) ?? namesake(name));
}

function addInPlaceOf(files: File[], replaced: (name: string) => string | undefined): void {
  const arrivals = files.map((file) => ({ ...file, replaces: replaced(file.name) }));
  const earlier = arrivals.flatMap(({ replaces }) => replaces ?? []);
  const mayKeepBoth = arrivals.some(({ name, replaces }) => replaces && !ownNamesake(name));
  const added = add(arrivals);
  const which = earlier.length > 3 ? count(earlier.length, "file") : earlier.join(" and ");
  const keepBoth = () => {
    undo();
    addPasted(files);
  };
  const told = {
    text: `Added ${nameOf(added)}${earlier.length > 0 ? `, in place of the earlier ${which}` : ""}.`,
    actions: [...(mayKeepBoth ? [{ label: "Keep both", run: keepBoth }] : []), { label: "Undo", run: undo }],
  };
  notice.value = told;
  offerToLeaveExample(added, told);
}

/** The scenario's own `cluster.hcl` or `steps.txt`, wherever it lies. A second would go unread. */
function ownNamesake(name: string): string | undefined {
  if (name !== "cluster.hcl" && name !== "steps.txt") return undefined;
  const own = ownFile(name === "cluster.hcl" ? "cluster" : "steps");
  return textOf(own) === undefined ? undefined : own;
}

/** The file of this name or, since a dropped file has no folder, the only one of this name in any folder. */
function namesake(name: string): string | undefined {
  if (textOf(name) !== undefined) return name;
  const inFolders = workspace.peek().files.filter((file) => file.name.endsWith(`/${name}`));
  return inFolders.length === 1 ? inFolders[0]?.name : undefined;
}

function nameOf(files: File[]): string | undefined {
  return files.length === 1 ? files[0]?.name : count(files.length, "file");
}

/** The fragment of a text that is a share link and nothing else. */
function linkIn(text: string): string | undefined {
  const address = text.trim();
  const start = address.indexOf(LINK_PREFIX);
  return start >= 0 && !/\s/.test(address) ? address.slice(start) : undefined;
}

/** One that cannot be read is a bundle too: opening it says what is wrong. */
function isBundle(text: string): boolean {
  try {
    checkBundle(text);
    return readBundle(text) !== null;
  } catch {
    return true;
  }
}
