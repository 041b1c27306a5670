// Runs the scenario again whenever its files change.

import { batch, effect, signal } from "@preact/signals";
import type { Finding } from "sandtable";
import { time } from "../state/ui";
import { files, opening } from "../state/workspace";
import { messageOf } from "../words";
import { Engine, type Result, Stopped } from "./engine";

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
export const typed = signal<string[]>([]);

let compiled: WebAssembly.Module;
let current: Engine | undefined;
let latestRun = 0;

export function startRunning(module: WebAssembly.Module): void {
  compiled = module;
  let lastOpening = -1;
  effect(() => {
    files.value;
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
  // A worker in the middle of a run cannot be interrupted, only replaced.
  if (current && !current.isIdle) {
    current.stop();
    current = undefined;
  }
  return settle(engine().call("open", files.peek(), typed.peek()));
}

export function exec(line: string): Promise<void> {
  typed.value = [...typed.value, line];
  time.value = null;
  return phase.peek() === "running" || crash.peek() ? rerun() : settle(engine().call("exec", line));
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
