// Text and files that arrive by paste, drop or the file picker.

import { decode, fileKind, readBundle, suggestName } from "sandtable/editor";
import { count } from "../words";
import { openBundle } from "./address";
import { attempt } from "./notices";
import { add, rename, UNTITLED } from "./workspace";

/** Above the engine's own limits, which it names. This one only keeps the tab alive. */
const LARGEST_FILE = 64 * 2 ** 20;

export function acceptPastesAndDrops(): void {
  document.addEventListener("paste", (event) => {
    const isField = event.target instanceof Element && event.target.closest("input, textarea, .cm-editor, dialog");
    if (isField || !event.clipboardData) return;
    event.preventDefault();
    const { files } = event.clipboardData;
    void (files.length > 0 ? addFiles([...files]) : addText(event.clipboardData.getData("text/plain")));
  });
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  document.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  const drop = (event: DragEvent) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    event.stopPropagation();
    void addFiles([...(event.dataTransfer?.files ?? [])]);
  };
  // Captured, or the editor would insert the file's text at the cursor.
  document.addEventListener("drop", drop, { capture: true });
}

export function addText(text: string): Promise<void> {
  return attempt("The pasted text could not be added", () => {
    if (readBundle(text)) return openBundle(text);
    const name = suggestName(text);
    if (text.trim() !== "") add([{ name, text }], `Added ${name}.`);
  });
}

export function addFiles(picked: File[]): Promise<void> {
  return attempt("The files could not be added", async () => {
    const read = async (file: File) => {
      if (file.size > LARGEST_FILE) throw new Error(`${file.name} is over the limit of 64 MiB`);
      return { name: file.name, text: decode(new Uint8Array(await file.arrayBuffer())) };
    };
    const files = await Promise.all(picked.map(read));
    const [first] = files;
    if (!first) return;
    if (files.length === 1 && first.name.endsWith(".txtar")) return openBundle(first.text);
    add(files, `Added ${files.length === 1 ? first.name : count(files.length, "file")}.`);
  });
}

/** After a paste has replaced all of a tab's text: the tab is renamed if it now holds another kind of file. */
export function nameAfterPaste(name: string, before: string, text: string): void {
  const kind = fileKind(UNTITLED, text);
  const isOtherKind = kind !== "data" && kind !== "variables" && kind !== fileKind(name, before);
  if (name.startsWith(UNTITLED) || isOtherKind) rename(name, suggestName(text));
}
