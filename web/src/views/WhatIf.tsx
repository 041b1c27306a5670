import { useEffect, useRef, useState } from "preact/hooks";
import type { Answer, Question } from "sandtable";
import { ReleaseOptions } from "../panels/Header";
import { Empty } from "../parts";
import { type Engine, Stopped } from "../run/engine";
import { engine, outcome, spawn, typed } from "../run/outcome";
import type { Progress } from "../run/worker";
import { view } from "../state/ui";
import { files } from "../state/workspace";
import { messageOf, number } from "../words";
import { AnswerView } from "./Answer";

const QUESTIONS = {
  lose_each: ["Lose", "Cuts the power to each in turn, and shows what is stranded and what goes down."],
  drain_each: ["Drain", "Drains each in turn, and shows how long it takes and what has nowhere to go."],
  roll: ["Roll", "Drains, restarts and brings back each in turn, as a rolling upgrade does."],
  usage: ["Usage", "Shows what is reserved, what is free, and how much of that nothing can use."],
  size: ["Size", "Finds the fewest machines of one kind on which everything is placed."],
  headroom: ["Headroom", "Finds how many more allocations fit, and what stops the next one."],
  seeds: ["Seeds", "Nomad shuffles its nodes. This runs the scenario on many seeds, to tell luck from rule."],
  against_version: ["Release", "Runs the scenario on another release of Nomad too, and compares."],
} as const;
type Kind = keyof typeof QUESTIONS;

type State = { progress: Progress } | { answer: Answer } | { error: string } | null;

export function WhatIf() {
  const [kind, setKind] = useState<Kind>("lose_each");
  const [state, setState] = useState<State>(null);
  const sweeper = useRef<Engine | null>(null);
  const stop = () => {
    sweeper.current?.stop();
    setState(null);
  };
  // An answer holds only for the files that it was asked of.
  useEffect(() => stop, [files.value, typed.value]);

  const ask = async (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const question = questionOf(kind, form);
    stop();
    setState({ progress: { done: 0, total: 0 } });
    // A worker of its own: the views stay live meanwhile, and Cancel works even in the middle of a long run.
    const worker = spawn({ onCrash: (error) => setState({ error }), onProgress: (progress) => setState({ progress }) });
    sweeper.current = worker;
    try {
      await worker.call("open", files.peek(), typed.peek());
      setState({ answer: await worker.call("whatIf", question) });
    } catch (error) {
      if (!(error instanceof Stopped)) setState({ error: messageOf(error) });
    }
    worker.stop();
  };

  return (
    <div class="stack">
      <form class="question" onSubmit={ask}>
        <fieldset class="segments" aria-label="Question">
          {Object.entries(QUESTIONS).map(([key, [label]]) => (
            <label key={key}>
              <input
                type="radio"
                name="kind"
                checked={key === kind}
                onChange={() => {
                  setKind(key as Kind);
                  stop();
                }}
              />
              {label}
            </label>
          ))}
        </fieldset>
        <Subject key={kind} kind={kind} />
        <button type="submit" class="primary">
          Find out
        </button>
      </form>
      {state === null ? (
        <p class="faint">{QUESTIONS[kind][1]}</p>
      ) : "progress" in state ? (
        <div class="actions">
          <progress aria-label="Progress" max={state.progress.total || 1} value={state.progress.done} />
          {state.progress.total > 0 && `${number(state.progress.done)} of ${number(state.progress.total)}`}
          <button type="button" onClick={stop}>
            Cancel
          </button>
        </div>
      ) : "error" in state ? (
        <Empty>{state.error}</Empty>
      ) : (
        <AnswerView answer={state.answer} />
      )}
    </div>
  );
}

function questionOf(kind: Kind, form: FormData): Question {
  const subject = `${form.get("subject") ?? ""}${form.get("key") ?? ""}`;
  if (kind === "usage") return { usage: true };
  if (kind === "size") return { size: { machine: String(form.get("machine")), survive: subject || null } };
  return { [kind]: kind === "seeds" ? Number(subject) : subject } as Question;
}

function Subject({ kind }: { kind: Kind }) {
  if (kind === "usage") return null;
  if (kind === "size") {
    return (
      <>
        <select name="machine" aria-label="Machine block" required>
          {outcome.value?.machine_blocks.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <Unit each="to survive losing any" none="with none to spare" />
      </>
    );
  }
  if (kind === "headroom") return <Groups />;
  if (kind === "seeds") {
    return (
      <label class="picker">
        Runs <input name="subject" type="number" min={1} max={100_000} defaultValue={50} required />
      </label>
    );
  }
  if (kind === "against_version") {
    return (
      <label class="picker">
        to
        <select name="subject" aria-label="Other release">
          <ReleaseOptions />
        </select>
      </label>
    );
  }
  return <Unit each="each" />;
}

/** A node, a datacenter or a value of a meta key. If `none` is given, it names a first choice of no unit. */
function Unit({ each, none }: { each: string; none?: string }) {
  const [unit, setUnit] = useState(none ? "" : "node");
  return (
    <>
      <select name="subject" aria-label="Unit" value={unit} onChange={(event) => setUnit(event.currentTarget.value)}>
        {none && <option value="">{none}</option>}
        <option value="node">{each} node</option>
        <option value="datacenter">{each} datacenter</option>
        <option value="meta.">{each} value of a meta key</option>
      </select>
      {unit === "meta." && <input name="key" aria-label="Meta key" placeholder="rack" size={10} required />}
    </>
  );
}

/** The groups at the end of the run, where a what-if starts, wherever the slider is. */
function Groups() {
  const [names, setNames] = useState<string[]>([]);
  const [run, isShown] = [outcome.value, view.value === "What if"];
  useEffect(() => {
    if (!run || !isShown) return;
    const asked = engine().call("picture", null);
    asked.then(({ groups }) => setNames(groups.map(({ name }) => name))).catch(() => setNames([]));
  }, [run, isShown]);
  return (
    <select name="subject" aria-label="Group" required>
      {names.map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
