import { useMemo, useRef, useState } from "preact/hooks";
import type { FileKind } from "sandtable";
import { fileKind, format } from "sandtable/editor";
import { Empty, Icon, Tabs } from "../parts";
import { findings, outcome } from "../run/outcome";
import { fromPicker } from "../state/disk";
import { addFiles } from "../state/intake";
import { MIB, MOST_EDITED } from "../state/limits";
import { attempt, notice } from "../state/notices";
import { activeFile, add, addStepFor, remove, rename, select, UNTITLED, workspace, write } from "../state/workspace";
import { number } from "../words";
import { Editor } from "./Editor";
import { Variables } from "./Variables";

const KINDS: Record<FileKind, string> = {
  jobspec: "Jobspec",
  "agent-config": "Agent config",
  "ip-addr": "Output of ip addr",
  cluster: "Machines and workloads",
  steps: "Steps",
  state: "Imported cluster",
  variables: "Variables",
  volume: "Volume spec",
  "node-pool": "Node pool spec",
  namespace: "Namespace spec",
  data: "Plain text",
};
/** The formatter reads HCL2, which an agent config need not be; it is offered there, and refuses what it cannot read. */
const UNFORMATTED: FileKind[] = ["ip-addr", "steps", "state", "data"];

export function EditorPane() {
  const file = activeFile.value;
  const [isRenaming, setRenaming] = useState(false);
  const isShown = file.text.length <= MOST_EDITED;
  // The run knows best, since what refers to a file decides its kind.
  const known = outcome.value?.kinds.find(([name]) => name === file.name)?.[1];
  const kind = useMemo(
    () => known ?? fileKind(file.name, isShown ? file.text : ""),
    [known, file.name, known ?? file.text],
  );
  const newTab = () => {
    add([{ name: UNTITLED, text: "" }]);
    setTimeout(() => document.querySelector<HTMLElement>(".cm-content")?.focus());
  };
  return (
    <section class="files" aria-label="Files">
      <div class="tab-row">
        <Tabs
          label="Files"
          panel="editor"
          names={workspace.value.files.map(({ name }) => name)}
          chosen={file.name}
          onChoose={select}
          extra={worstMark}
        />
        <button type="button" class="quiet" title="New file" onClick={newTab}>
          <Icon name="plus" label="New file" />
        </button>
      </div>
      {isShown ? (
        <Editor file={file} kind={kind} onFormat={formatActive} />
      ) : (
        <div class="editor" id="editor" role="tabpanel" aria-label={file.name}>
          <Empty>This file has {number(file.text.length / MIB)} MiB, which is too much to show here.</Empty>
        </div>
      )}
      <LeftOut name={file.name} />
      <Variables />
      <div class="file-tools">
        {isRenaming ? (
          <Rename name={file.name} onDone={() => setRenaming(false)} />
        ) : (
          <span class="faint">{file.text === "" ? "Empty" : KINDS[kind]}</span>
        )}
        <button type="button" class="quiet" disabled={UNFORMATTED.includes(kind)} onClick={formatActive}>
          Format
        </button>
        <button type="button" class="quiet" onClick={() => setRenaming(true)}>
          Rename
        </button>
        <button type="button" class="quiet" onClick={() => remove(file.name)}>
          Remove
        </button>
        <Picker label="Add files…" />
        <Picker label="Open folder…" ofFolder />
      </div>
    </section>
  );
}

/** A jobspec that was typed into a scenario with steps of its own does nothing until one of them names it. */
function LeftOut({ name }: { name: string }) {
  if (!outcome.value?.left_out.includes(name)) return null;
  return (
    <p class="callout tone-warning left-out">
      <Icon name="warning" />
      <span>No step applies this file.</span>
      <button type="button" onClick={() => addStepFor(name)}>
        Add a step for it
      </button>
    </p>
  );
}

function Picker({ label, ofFolder }: { label: string; ofFolder?: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" class="quiet" onClick={() => input.current?.click()}>
        {label}
      </button>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        {...{ webkitdirectory: ofFolder }}
        onChange={async ({ currentTarget }) => {
          await addFiles(fromPicker(currentTarget.files));
          currentTarget.value = "";
        }}
      />
    </>
  );
}

function worstMark(name: string) {
  const has = (severity: string) => findings.value.some((each) => each.file === name && each.severity === severity);
  const worst = (["error", "warning"] as const).find(has);
  // A cross on a tab would be taken for a button that closes it.
  return worst && <Icon name={worst === "error" ? "alert" : worst} label={`(${worst})`} />;
}

function formatActive(): void {
  const { name, text } = activeFile.peek();
  void attempt(`${name} cannot be formatted`, () => {
    const formatted = format(name, text);
    if (formatted === text) notice.value = { text: `${name} is already formatted.` };
    else write({ [name]: formatted });
  });
}

function Rename({ name, onDone }: { name: string; onDone: () => void }) {
  const focus = useRef((input: HTMLInputElement | null) => void setTimeout(() => input?.select())).current;
  const finish = (input: HTMLInputElement) => {
    const wanted = input.value
      .trim()
      .replaceAll("\\", "/")
      .replace(/^(\.\/)+/, "");
    input.value = name;
    if (wanted !== "" && wanted !== name) void attempt(`${name} could not be renamed`, () => rename(name, wanted));
    onDone();
  };
  return (
    <input
      aria-label="File name"
      defaultValue={name}
      ref={focus}
      spellcheck={false}
      onBlur={(event) => finish(event.currentTarget)}
      onKeyDown={({ key, currentTarget: input }) => {
        if (key === "Escape") input.value = name;
        if (key === "Enter" || key === "Escape") finish(input);
      }}
    />
  );
}
