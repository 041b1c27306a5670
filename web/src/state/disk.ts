// Files and folders from the user's disk, as texts.

import { SandtableError } from "sandtable";
import { decode } from "sandtable/editor";
import { checkCount, checkSizes, FILE_BYTES } from "./limits";
import type { File as Text } from "./workspace";

/** A file and its path, which starts with the folder that was given, if one was. */
export type Picked = [path: string, file: File];

const PASSED_OVER = /^(\.|(node_modules|target)$)/;
const OURS = /(\.hcl|\.nomad|\.json|steps\.txt)$/;

export function fromPicker(files: FileList | null): Picked[] {
  return [...(files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]);
}

export async function fromDrop(dropped: DataTransfer): Promise<Picked[]> {
  // The browser empties the list once the event is over, so this comes before any waiting.
  const roots = [...dropped.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!roots.some((root) => root.isDirectory)) return fromPicker(dropped.files);
  const picked: Picked[] = [];
  for (const root of roots) await walk(root, picked);
  return picked;
}

async function walk(entry: FileSystemEntry, picked: Picked[]): Promise<void> {
  if (entry.isFile) {
    const file = await new Promise<File>((...settle) => (entry as FileSystemFileEntry).file(...settle));
    checkCount(picked.push([entry.fullPath.slice(1), file]));
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const nextBatch = () => new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
  for (let batch = await nextBatch(); batch.length > 0; batch = await nextBatch()) {
    for (const child of batch) if (!PASSED_OVER.test(child.name)) await walk(child, picked);
  }
}

/** The name of the one folder that holds all the files. */
export function folderOf(picked: Picked[]): string | undefined {
  const top = picked[0]?.[0].split("/")[0];
  return picked.every(([path]) => path.startsWith(`${top}/`)) ? top : undefined;
}

/** Inside a folder, hidden entries and binary or very large files of other kinds are passed over. */
export async function read(picked: Picked[]): Promise<Text[]> {
  const folder = folderOf(picked);
  const wanted = picked
    .map(([path, file]) => ({ path, file, isSure: !path.includes("/") || OURS.test(path) }))
    .filter(({ path }) => !path.split("/").some((part, depth) => depth > 0 && PASSED_OVER.test(part)))
    .filter(({ file, isSure }) => isSure || file.size <= FILE_BYTES)
    .sort((a, b) => (sortKey(a.path) < sortKey(b.path) ? -1 : 1));
  checkSizes(wanted.map(({ path, file }) => ({ name: path, size: file.size })));
  const texts: Text[] = [];
  for (const { path, file, isSure } of wanted) {
    const bytes = new Uint8Array(await file.arrayBuffer());
    try {
      const text = decode(bytes);
      if (isSure || !text.includes("\0")) texts.push({ name: folder ? path.slice(folder.length + 1) : path, text });
    } catch (cause) {
      const [problem] = cause instanceof SandtableError ? cause.problems : [];
      if (!problem) throw cause;
      if (isSure) throw new Error(`${path}:${problem.line}: ${problem.message}`, { cause });
    }
  }
  return texts;
}

/** Puts `web.hcl` before `web-2.hcl`, and that before `web-10.hcl`: files of one job run in this order. */
function sortKey(path: string): string {
  return path.replace(/[^/]+/g, (name) => {
    const [, word = "", digits = ""] = /^([^.]*?)(\d*)(\.|$)/.exec(name) ?? [];
    return `${word}\0${digits.padStart(20, "0")}${name}\0`;
  });
}
