// Text and files that arrive by paste, drop or the file picker.

import { excerpts, fileKind, readBundle, suggestName } from "sandtable/editor";
import { count } from "../words";
import { isSample, openBundle, openNew } from "./address";
import { folderOf, fromDrop, fromPicker, type Picked, read } from "./disk";
import { checkBundle, checkSizes, FILE_BYTES } from "./limits";
import { attempt, notice } from "./notices";
import { activeFile, add, type File, fromFiles, isSingular, rename, textOf, UNTITLED } from "./workspace";

export function acceptPastesAndDrops(): void {
  document.addEventListener("paste", (event) => {
    const isField = event.target instanceof Element && event.target.closest("input, textarea, .cm-editor, dialog");
    if (isField || !event.clipboardData) return;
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
export function takePaste(text: string, replacesAll: boolean): boolean {
  const belongsElsewhere = (name: string) =>
    isBundle(text) ||
    excerpts(text) !== null ||
    replacesSample([{ name, text }]) ||
    (isSingular(name) && textOf(name) !== undefined && activeFile.peek().name !== name);
  const isTaken = text.length > FILE_BYTES || (replacesAll && belongsElsewhere(suggestName(text)));
  if (isTaken) void addText(text);
  return isTaken;
}

function addText(text: string): Promise<void> {
  return attempt("The pasted text could not be added", () => {
    checkSizes([{ name: "", size: text.length }]);
    if (isBundle(text)) openBundle(text);
    else if (text.trim() !== "") bringText({ name: suggestName(text), text });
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
    if (folder) openNew({ comment: folder, files });
    else if (files.length === 1 && first.name.endsWith(".txtar")) openBundle(first.text);
    else if (files.length === 1 && /\.(txt|md)$/.test(first.name) && first.name !== "steps.txt") bringText(first);
    else bring(files);
  });
}

/** A text with several files in it, such as a bug report, is taken apart, and opens as a scenario of its own. */
function bringText(whole: File): void {
  const found = excerpts(whole.text);
  if (!found) bring([whole]);
  if (!found || !openNew(fromFiles("", found))) return;
  notice.value = {
    text: `Found ${count(Object.keys(found).length, "file")} in the text, and left out the rest of it.`,
    action: { label: "Keep it whole", run: () => openNew({ comment: "", files: [whole] }) },
  };
}

function bring(files: File[]): void {
  const what = files.length === 1 ? files[0]?.name : count(files.length, "file");
  if (replacesSample(files)) {
    openNew({ comment: "", files });
    notice.value = { text: `Started a new scenario with ${what}. Paste or drop more files to add to it.` };
  } else {
    const replaced = files.flatMap(({ name }) => (isSingular(name) && textOf(name) ? [name] : []));
    add(files, `Added ${what}${replaced.length > 0 ? `, in place of the earlier ${replaced.join(" and ")}` : ""}.`);
  }
}

/** Someone who brings their own work to the page as it first opens does not want it on the sample's machines. */
function replacesSample(files: File[]): boolean {
  const standsAlone = ({ name, text }: File) =>
    textOf(name) === undefined && ["jobspec", "agent-config", "state"].includes(fileKind(name, text));
  return isSample() && files.some(standsAlone);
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

/** After a paste has replaced all of a tab's text: the tab is renamed if it now holds another kind of file. */
export function nameAfterPaste(name: string, before: string, text: string): void {
  const kind = fileKind(UNTITLED, text);
  const isOtherKind = kind !== "data" && kind !== "variables" && kind !== fileKind(name, before);
  if (name.startsWith(UNTITLED) || isOtherKind) rename(name, suggestName(text));
}
