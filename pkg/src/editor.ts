// What an editor needs to know about a scenario's files. All of it is synchronous, after `await load()`.

import { ask, call, load, text } from "./engine.js";
import type { FileKind, Key, OwnFiles } from "./generated.js";
import type { Files } from "./scenario.js";

export { load };

export interface Bundle {
  /** In an example, a title on the first line and then what to look at. */
  comment: string;
  files: Files;
}

/** The simulated releases of Nomad, oldest first. */
export function releases(): string[] {
  return ask((engine) => engine.releases());
}

/** A file's text from its bytes, in UTF-8 or UTF-16. */
export function decode(bytes: Uint8Array): string {
  return call((engine) => engine.decode(bytes));
}

/** What a file is, by its name and then by its content. */
export function fileKind(name: string, content: string): FileKind {
  return ask((engine) => engine.file_kind(text(name, "a name"), text(content, "a file")));
}

/** A name for pasted text. */
export function suggestName(content: string): string {
  return call((engine) => engine.suggest_name(text(content, "a file")));
}

/** The jobs, configs and `ip addr` listings within a text such as a bug report, or null unless it has several. */
export function excerpts(content: string): Files | null {
  return ask((engine) => engine.excerpts(text(content, "a text")));
}

/** Formats HCL as `nomad fmt` does. */
export function format(name: string, content: string): string {
  return call((engine) => engine.format(text(name, "a name"), text(content, "a file")));
}

/** The keys that may be written where `before`, the start of a file, ends. */
export function keysAt(kind: FileKind, before: string): Key[] {
  return ask((engine) => engine.keys_at(kind, text(before, "a file")));
}

/** An HCL file with one of its top-level attributes set to an expression, or with null removed, and all else as it was. */
export function setAttribute(name: string, content: string, attribute: string, expression: string | null): string {
  const words = [
    text(attribute, "an attribute"),
    expression === null ? null : text(expression, "an expression"),
  ] as const;
  return call((engine) => engine.set_attribute(text(name, "a name"), text(content, "a file"), ...words));
}

/** The names under which a scenario keeps, or would keep, its `cluster.hcl` and its `steps.txt`. */
export function ownFiles(files: Files): OwnFiles {
  return ask((engine) => engine.own_files(files));
}

/** The `steps.txt` that also applies `names`, which have just joined `files`. Nothing, if it needs no change. */
export function withApplied(files: Files, names: string[]): Files {
  return ask((engine) => engine.with_applied(files, names));
}

/** The texts that must change, under their present names, before a file is renamed or, with null, removed. */
export function followRename(files: Files, from: string, to: string | null): Files {
  return ask((engine) => engine.follow_rename(files, text(from, "a name"), to === null ? null : text(to, "a name")));
}

/** Text as an HCL string. */
export function quote(value: string): string {
  return call((engine) => engine.quote(text(value, "a value")));
}

/** Reads a txtar bundle, or gives null for text that is not one. */
export function readBundle(content: string): Bundle | null {
  return ask((engine) => engine.read_bundle(text(content, "a bundle")));
}

export function writeBundle({ comment, files }: Bundle): string {
  return call((engine) => engine.write_bundle(text(comment, "a comment"), files));
}
