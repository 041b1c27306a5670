// Messages to the user. One is shown at a time.

import { signal } from "@preact/signals";
import { messageOf } from "../words";

export interface Action {
  label: string;
  run: () => void;
}

interface Notice {
  text: string;
  isProblem?: boolean;
  /** Until it is dismissed, or another takes its place. */
  stays?: boolean;
  actions?: Action[];
}

export const notice = signal<Notice | null>(null);

export function complain(text: string): void {
  notice.value = { text, isProblem: true, stays: true };
}

/** Runs what the user asked for. If it fails they are told, after the words `failure`. */
export async function attempt(failure: string, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    complain(`${failure}: ${messageOf(error)}`);
  }
}
