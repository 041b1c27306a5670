import { useEffect, useRef, useState } from "preact/hooks";
import { Badge, Icon, Prose, Scroller } from "../parts";
import { clearTyped, engine, exec, keptLines, outcome, phase, typed } from "../run/outcome";
import { attempt } from "../state/notices";
import { write } from "../state/workspace";
import { count } from "../words";

/** A long `steps.txt` shows only its end. */
const MOST_STEPS = 200;

/** Adds lines to `steps.txt`, after those typed at the console that worked, since they were played first. */
export function appendSteps(lines: string[], said: string): Promise<void> {
  return attempt("steps.txt could not be written", async () => {
    write(await engine().call("withSteps", [...keptLines.peek(), ...lines].join("\n")), said);
    typed.value = [];
  });
}

export function Console() {
  const [line, setLine] = useState("");
  const [isOpen, setOpen] = useState(false);
  const [choices, setChoices] = useState<string[]>([]);
  const toggle = useRef<HTMLButtonElement>(null);
  /** Tab has asked for the endings of the line as it stands. */
  const hasAsked = useRef(false);
  const history = useRef({ lines: [] as string[], back: 0, unsent: "" }).current;

  const edit = (text: string) => {
    hasAsked.current = false;
    setLine(text);
    setChoices([]);
  };
  const submit = (event: Event) => {
    event.preventDefault();
    setOpen(true);
    if (line.trim() === "") return;
    history.lines.push(line);
    history.back = 0;
    void exec(line.trim());
    edit("");
  };
  const recall = (by: number) => {
    if (history.back === 0) history.unsent = line;
    history.back = Math.min(history.lines.length, Math.max(0, history.back + by));
    edit(history.back === 0 ? history.unsent : (history.lines.at(-history.back) ?? ""));
  };
  const complete = async () => {
    hasAsked.current = true;
    const words = await engine()
      .call("complete", line)
      .catch(() => []);
    // More may have been typed meanwhile.
    if (!hasAsked.current) return;
    if (words.length === 0) {
      toggle.current?.focus();
      return;
    }
    setLine(line.replace(/\S*$/, () => (words.length === 1 ? `${words[0]} ` : commonStart(words))));
    setChoices(words.length > 1 ? words : []);
  };
  const onKey = (event: KeyboardEvent) => {
    // Tab moves on, as everywhere, unless a word is half typed and has an ending.
    const completes = event.key === "Tab" && !event.shiftKey && /\S$/.test(line) && !hasAsked.current;
    if (completes) void complete();
    else if (event.key === "ArrowUp" || event.key === "ArrowDown") recall(event.key === "ArrowUp" ? 1 : -1);
    else if (event.key === "Escape") setOpen(false);
    else return;
    event.preventDefault();
  };

  return (
    <>
      {isOpen && <Transcript />}
      <form class="prompt" onSubmit={submit}>
        {choices.length > 0 && <output class="choices">{choices.slice(0, 40).join("   ")}</output>}
        <span aria-hidden="true">$</span>
        <input
          aria-label="Console"
          placeholder="nomad job status"
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          value={line}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={onKey}
          onBlur={() => setChoices([])}
        />
        <button type="button" class="quiet toggle" ref={toggle} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {keptLines.value.length > 0 ? `Output · ${keptLines.value.length} typed` : "Output"} <Icon name="down" />
        </button>
      </form>
    </>
  );
}

function Transcript() {
  const run = outcome.value;
  const steps = run ? [...run.steps.map((step) => ({ step, is_kept: true })), ...run.attempts] : [];
  const kept = keptLines.value.length;
  const last = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const scroller = last.current?.parentElement;
    if (scroller && last.current) scroller.scrollTop = last.current.offsetTop - 8;
  }, [run]);
  return (
    <div class="transcript">
      <Scroller label="Console output" kind="output">
        {steps.length === 0 && <p class="faint">Type a nomad command, or a step such as sleep 30s or stop NODE.</p>}
        {steps.slice(-MOST_STEPS).map(({ step, is_kept }, index, shown) => (
          <div key={index} class="step" ref={index === shown.length - 1 ? last : undefined}>
            <p>
              <b>$ {step.command}</b> {step.exit_code !== 0 && <Badge tone="error">exit {step.exit_code}</Badge>}
              {!is_kept && <span class="faint"> changed nothing, and is left out</span>}
            </p>
            {step.output && <pre>{is_kept ? step.output : <Prose text={step.output} />}</pre>}
          </div>
        ))}
      </Scroller>
      {typed.value.length > 0 && (
        <div class="actions">
          <span class="faint">{count(kept, "typed step runs", "typed steps run")} after the scenario.</span>
          <button
            type="button"
            disabled={phase.value === "running" || kept === 0}
            onClick={() => appendSteps([], "Added the typed steps to steps.txt.")}
          >
            Add to steps.txt
          </button>
          <button type="button" onClick={clearTyped}>
            Forget
          </button>
        </div>
      )}
    </div>
  );
}

function commonStart(words: string[]): string {
  let start = words[0] ?? "";
  while (!words.every((word) => word.startsWith(start))) start = start.slice(0, -1);
  return start;
}
