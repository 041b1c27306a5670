// Highlighting, completion and hover. What a file may hold is the engine's knowledge, not this module's.

import {
  autocompletion,
  type Completion,
  type CompletionContext,
  insertCompletionText,
  snippet,
} from "@codemirror/autocomplete";
import { StreamLanguage, syntaxTree } from "@codemirror/language";
import type { EditorState, Extension } from "@codemirror/state";
import { type EditorView, hoverTooltip, type Tooltip } from "@codemirror/view";
import type { FileKind, Key } from "sandtable";
import { keysAt } from "sandtable/editor";
import { hcl } from "./hcl";
import { proseElement } from "./prose";

const steps = StreamLanguage.define({
  token(stream) {
    if (stream.sol() && stream.match(/\s*#.*/)) return "comment";
    if (stream.sol() && stream.match(/\s*\S+/)) return "keyword";
    if (stream.eatSpace()) return null;
    if (stream.match(/"[^"]*"?|'[^']*'?/)) return "string";
    if (stream.match(/-\S+|\d[\d.a-z]*(?=\s|$)/)) return "number";
    stream.match(/\S+/);
    return null;
  },
  languageData: { commentTokens: { line: "#" } },
});

export function languageOf(kind: FileKind): Extension {
  if (kind === "steps") return steps;
  if (kind === "ip-addr" || kind === "data" || kind === "state") return [];
  return [
    hcl,
    autocompletion({ override: [(context) => complete(kind, context)], icons: false }),
    hoverTooltip((view, position) => hover(kind, view, position)),
  ];
}

/** The keys that could start at `position`, if a key can start there. */
function keysStartingAt(kind: FileKind, state: EditorState, position: number): Key[] {
  const opensItem = /(^|\{)\s*$/.test(state.sliceDoc(state.doc.lineAt(position).from, position));
  const isProse = /comment|string|template|heredoc/i.test(syntaxTree(state).resolveInner(position, 1).name);
  return opensItem && !isProse ? keysAt(kind, state.sliceDoc(0, position)) : [];
}

function complete(kind: FileKind, context: CompletionContext) {
  const word = context.matchBefore(/\w*/);
  if (!word || (word.text === "" && !context.explicit)) return null;
  const options = keysStartingAt(kind, context.state, word.from).map(
    (key): Completion => ({
      label: key.name,
      detail: key.takes,
      info: key.about ? () => proseElement("span", key.about ?? "") : undefined,
      apply: (view, completion, from, to) => accept(key, view, completion, from, to),
    }),
  );
  return { from: word.from, options, validFor: /^\w*$/ };
}

/** The key replaces the whole word at the cursor. It brings a value or a body only where the line has none. */
function accept({ name, takes }: Key, view: EditorView, completion: Completion, from: number, to: number): void {
  const rest = view.state.sliceDoc(to, view.state.doc.lineAt(to).to);
  const end = to + rest.search(/\W|$/);
  if (/^\w*\s*["={]/.test(rest)) view.dispatch(insertCompletionText(view.state, name, from, end));
  else snippet(name + afterKey(takes))(view, completion, from, end);
}

function afterKey(takes: string): string {
  if (takes === "labelled block") return ' "#{name}" {\n\t#{}\n}';
  if (takes === "block") return " {\n\t#{}\n}";
  return { text: ' = "#{}"', duration: ' = "#{}"', list: " = [#{}]", map: " = {\n\t#{}\n}" }[takes] ?? " = #{}";
}

function hover(kind: FileKind, { state }: EditorView, position: number): Tooltip | null {
  const word = state.wordAt(position);
  if (!word) return null;
  const key = keysStartingAt(kind, state, word.from).find(({ name }) => name === state.sliceDoc(word.from, word.to));
  if (!key) return null;
  const dom = Object.assign(document.createElement("div"), { className: "key-hover" });
  dom.append(proseElement("b", key.name), proseElement("i", key.takes));
  if (key.about) dom.append(proseElement("p", key.about));
  return { pos: word.from, end: word.to, above: true, create: () => ({ dom }) };
}
