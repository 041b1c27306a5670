// Runs the scenario again whenever its files change.

import { batch, computed, effect, signal } from "@preact/signals";
import type { Finding } from "sandtable";
import { time } from "../state/ui";
import { before, files, opening } from "../state/workspace";
import { messageOf } from "../words";
import { Engine, type Result, Stopped } from "./engine";
import type { Typed } from "./worker";

/** The pause in typing after which a run starts. */
const PAUSE_MS = 120;

export type Outcome = Result<"open">;

export const outcome = signal<Outcome | null>(null);
/** The outcome's findings: at once without their fixes, and again when those have been tried. */
export const findings = signal<Finding[]>([]);
/** `running` from an edit until its outcome; the outcome on the page is then an older one. */
export const phase = signal<"running" | "fixing" | "done">("running");
export const crash = signal<string | null>(null);
/** The lines typed at the console. They are played after the scenario's own steps. */
export const typed = signal<Typed[]>([]);
/** Those of them that are part of the run. The others failed and changed nothing, and only the console shows them. */
export const keptLines = computed(() =>
  typed.value.flatMap(({ line }, index) => (outcome.value?.attempts[index]?.is_kept ? [line] : [])),
);

let compiled: WebAssembly.Module;
let current: Engine | undefined;
let latestRun = 0;

export function startRunning(module: WebAssembly.Module): void {
  compiled = module;
  let lastOpening = -1;
  effect(() => {
    files.value;
    before.value;
    const isNew = opening.value !== lastOpening;
    lastOpening = opening.value;
    latestRun += 1;
    batch(() => {
      phase.value = "running";
      if (!isNew) return;
      typed.value = [];
      outcome.value = null;
      findings.value = [];
    });
    const timer = setTimeout(rerun, isNew ? 0 : PAUSE_MS);
    return () => clearTimeout(timer);
  });
}

/** A worker besides the main one, for long work. */
export function spawn(listeners: ConstructorParameters<typeof Engine>[1]): Engine {
  return new Engine(compiled, listeners);
}

export function engine(): Engine {
  current ??= spawn({ onCrash: fail });
  return current;
}

function rerun(): Promise<void> {
  return settle(reopen());
}

function reopen(): Promise<Outcome> {
  // A worker in the middle of a run cannot be interrupted, only replaced.
  if (current && !current.isIdle) {
    current.stop();
    current = undefined;
  }
  return engine().call("open", files.peek(), typed.peek(), before.peek());
}

export async function exec(line: string): Promise<void> {
  const entry: Typed = { line };
  const position = typed.peek().length;
  typed.value = [...typed.value, entry];
  time.value = null;
  const pending = phase.peek() === "running" || crash.peek() ? reopen() : engine().call("exec", line);
  void settle(pending);
  // Whatever stops the run is `settle`'s to tell.
  const attempt = (await pending.catch(() => null))?.attempts[position];
  if (attempt && !attempt.is_kept) entry.failure = attempt.step;
}

/** Moves the slider. From the end of the run on, it stays at the end wherever an edit takes that. */
export function goTo(ms: number): void {
  time.value = ms >= (outcome.peek()?.now_ms ?? 0) ? null : Math.max(0, Math.round(ms));
}

export function clearTyped(): Promise<void> {
  typed.value = [];
  return rerun();
}

async function settle(pending: Promise<Outcome>): Promise<void> {
  const run = ++latestRun;
  phase.value = "running";
  try {
    const next = await pending;
    if (run !== latestRun) return;
    batch(() => {
      outcome.value = next;
      findings.value = next.findings;
      crash.value = null;
      phase.value = "fixing";
      if ((time.value ?? 0) >= next.now_ms) time.value = null;
    });
    // The views ask for what they draw first, since trying fixes can take a while.
    await new Promise((resolve) => setTimeout(resolve, 60));
    const withFixes = run === latestRun ? await engine().call("fixes") : [];
    if (run !== latestRun) return;
    findings.value = withFixes;
    phase.value = "done";
  } catch (error) {
    if (!(error instanceof Stopped) && run === latestRun) fail(messageOf(error));
  }
}

function fail(message: string): void {
  crash.value = message;
  phase.value = "done";
}
