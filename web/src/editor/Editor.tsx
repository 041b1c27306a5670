import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { bracketMatching, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Annotation, Compartment, EditorState, type Text } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
  type ViewUpdate,
} from "@codemirror/view";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { FileKind, Finding, Place } from "sandtable";
import { findings, phase } from "../run/outcome";
import { afterPasteOver, takePaste } from "../state/intake";
import { activeFile, type File, target, type } from "../state/workspace";
import { languageOf } from "./language";
import { proseElement } from "./prose";
import { highlighting } from "./styles";

/** Marks a change that comes from the workspace, and so need not be told to it. */
const fromOutside = Annotation.define<true>();
const language = new Compartment();

export function Editor({ file, kind, onFormat }: { file: File; kind: FileKind; onFormat: () => void }) {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView | null>(null);
  /** Each tab keeps its cursor and history while another is shown. */
  const states = useRef(new Map<string, EditorState>()).current;

  useLayoutEffect(() => {
    const state = states.get(file.name) ?? EditorState.create({ doc: file.text, extensions: extensions(onFormat) });
    editor.current ??= new EditorView({ parent: host.current ?? undefined });
    const view = editor.current;
    view.setState(state);
    view.dispatch({ effects: EditorView.scrollIntoView(state.selection.main.head, { y: "center" }) });
    return () => void states.set(file.name, view.state);
  }, [file.name]);
  useLayoutEffect(() => replaceText(editor.current, file.text), [file.name, file.text]);
  useLayoutEffect(
    () => editor.current?.dispatch({ effects: language.reconfigure(languageOf(kind)) }),
    [file.name, kind],
  );
  useEffect(() => () => editor.current?.destroy(), []);

  const [found, isCurrent, place] = [findings.value, phase.value !== "running", target.value];
  useEffect(() => {
    const view = editor.current;
    if (!view || !isCurrent) return;
    const marks = found.flatMap((finding) => (finding.place?.file === file.name ? mark(view.state.doc, finding) : []));
    view.dispatch(setDiagnostics(view.state, marks));
  }, [file.name, found, isCurrent]);
  useEffect(() => {
    const view = editor.current;
    if (!view || place?.file !== file.name) return;
    const { from, to } = range(view.state.doc, place);
    view.dispatch({ selection: { anchor: to, head: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
    view.focus();
    host.current?.scrollIntoView({ block: "nearest" });
  }, [place]);

  return <div class="editor" id="editor" role="tabpanel" aria-label={file.name} ref={host} />;
}

function extensions(onFormat: () => void) {
  const formatKey = { key: "Shift-Alt-f", preventDefault: true, run: () => onFormat() ?? true };
  return [
    lintGutter(),
    lineNumbers(),
    history(),
    drawSelection(),
    highlightActiveLine(),
    highlightSpecialChars(),
    highlightSelectionMatches(),
    indentOnInput(),
    bracketMatching(),
    closeBrackets(),
    syntaxHighlighting(highlighting),
    language.of([]),
    placeholder("Paste or drop a jobspec or an agent config."),
    keymap.of([formatKey, ...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, ...lintKeymap]),
    keymap.of([indentWithTab]),
    EditorView.contentAttributes.of({ "aria-label": "File text. Press Escape, then Tab, to leave.", tabindex: "0" }),
    EditorView.updateListener.of(onUpdate),
    EditorView.domEventHandlers({ paste: onPaste }),
  ];
}

function onUpdate({ docChanged, transactions, startState, state }: ViewUpdate): void {
  if (!docChanged || transactions.every((transaction) => transaction.annotation(fromOutside))) return;
  type(activeFile.peek().name, state.doc.toString());
  if (replacesAll(startState) && transactions.some((transaction) => transaction.isUserEvent("input.paste"))) {
    afterPasteOver();
  }
}

function onPaste({ clipboardData }: ClipboardEvent, view: EditorView): boolean {
  return clipboardData !== null && takePaste(clipboardData, replacesAll(view.state));
}

function replacesAll({ selection: { main }, doc }: EditorState): boolean {
  return (doc.sliceString(0, main.from) + doc.sliceString(main.to)).trim() === "";
}

/** Changes only the stretch that differs, so that the cursor and the scroll position stay. */
function replaceText(view: EditorView | null, text: string): void {
  const [old, wanted] = [view?.state.doc.toString() ?? "", text.replace(/\r\n?/g, "\n")];
  if (!view || old === wanted) return;
  let [from, tail] = [0, 0];
  const shorter = Math.min(old.length, wanted.length);
  while (from < shorter && old[from] === wanted[from]) from++;
  while (tail < shorter - from && old.at(-1 - tail) === wanted.at(-1 - tail)) tail++;
  view.dispatch({
    changes: { from, to: old.length - tail, insert: wanted.slice(from, wanted.length - tail) },
    annotations: [fromOutside.of(true), isolateHistory.of("full")],
    effects: EditorView.scrollIntoView(from, { y: "nearest", yMargin: 80 }),
  });
}

function mark(doc: Text, { place, severity, title, details }: Finding): Diagnostic[] {
  if (!place || severity === "note") return [];
  const message = [title, ...details].join("\n");
  return [{ ...range(doc, place), severity, message, renderMessage: () => proseElement("span", message) }];
}

/** The place's first line: a whole block underlined says less than its heading. Columns count characters. */
function range(doc: Text, place: Place): { from: number; to: number } {
  const line = doc.line(Math.min(Math.max(1, place.line), doc.lines));
  const offset = (column: number) => line.from + [...line.text].slice(0, column - 1).join("").length;
  const to = place.end_line > place.line ? line.to : offset(place.end_column);
  const indent = line.from + line.text.length - line.text.trimStart().length;
  return { from: Math.min(to, Math.max(indent, offset(place.column))), to };
}
