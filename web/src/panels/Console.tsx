import { useEffect, useRef, useState } from "preact/hooks";
import { Badge, Icon, Scroller } from "../parts";
import { clearTyped, engine, exec, outcome, phase, typed } from "../run/outcome";
import { attempt } from "../state/notices";
import { write } from "../state/workspace";
import { count } from "../words";

/** A long `steps.txt` shows only its end. */
const MOST_STEPS = 200;

/** Adds lines to `steps.txt`, after those typed at the console, since they were played first. */
export function appendSteps(lines: string[], said: string): Promise<void> {
  return attempt("steps.txt could not be written", async () => {
    const all = [...typed.peek(), ...lines].join("\n");
    // Without the typed lines, in case the run would count them among its own steps.
    await (typed.peek().length > 0 ? clearTyped() : undefined);
    write(await engine().call("withSteps", all), said);
  });
}

export function Console() {
  const [line, setLine] = useState("");
  const [isOpen, setOpen] = useState(false);
  const [choices, setChoices] = useState<string[]>([]);
  const history = useRef({ lines: [] as string[], back: 0, unsent: "" }).current;

  const edit = (text: string) => {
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
    const words = await engine()
      .call("complete", line)
      .catch(() => []);
    if (words.length === 0) return;
    setLine(line.replace(/\S*$/, () => (words.length === 1 ? `${words[0]} ` : commonStart(words))));
    setChoices(words.length > 1 ? words : []);
  };
  const onKey = (event: KeyboardEvent) => {
    // Tab moves on, as everywhere, unless a word is half typed.
    const completes = event.key === "Tab" && !event.shiftKey && /\S$/.test(line) && choices.length === 0;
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
        />
        <button type="button" class="quiet toggle" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {typed.value.length > 0 ? `Output · ${typed.value.length} typed` : "Output"} <Icon name="down" />
        </button>
      </form>
    </>
  );
}

function Transcript() {
  const steps = outcome.value?.steps ?? [];
  const last = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const scroller = last.current?.parentElement;
    if (scroller && last.current) scroller.scrollTop = last.current.offsetTop - 8;
  }, [steps]);
  return (
    <div class="transcript">
      <Scroller label="Console output" kind="output">
        {steps.length === 0 && <p class="faint">Type a nomad command, or a step such as sleep 30s or stop NODE.</p>}
        {steps.slice(-MOST_STEPS).map((step, index, shown) => (
          <div key={index} class="step" ref={index === shown.length - 1 ? last : undefined}>
            <p>
              <b>$ {step.command}</b> {step.exit_code !== 0 && <Badge tone="error">exit {step.exit_code}</Badge>}
            </p>
            {step.output && <pre>{step.output}</pre>}
          </div>
        ))}
      </Scroller>
      {typed.value.length > 0 && (
        <div class="actions">
          <span class="faint">
            {count(typed.value.length, "typed step runs", "typed steps run")} after the scenario.
          </span>
          <button
            type="button"
            disabled={phase.value === "running"}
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
