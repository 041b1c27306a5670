// Messages to the user. One is shown at a time.

import { signal } from "@preact/signals";
import { messageOf } from "../words";

interface Notice {
  text: string;
  /** It stays until it is dismissed. */
  isProblem?: boolean;
  action?: { label: string; run: () => void };
}

export const notice = signal<Notice | null>(null);

export function complain(text: string): void {
  notice.value = { text, isProblem: true };
}

/** Runs what the user asked for. If it fails they are told, after the words `failure`. */
export async function attempt(failure: string, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    complain(`${failure}: ${messageOf(error)}`);
  }
}
