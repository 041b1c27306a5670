// What the user is looking at. None of it changes a run.

import { effect, signal } from "@preact/signals";
import type { Fix } from "sandtable";
import { store, stored } from "./drafts";
import { opening } from "./workspace";

export const VIEWS = ["Cluster", "Why", "Tasks", "Ports", "Deployments", "What if"] as const;
type View = (typeof VIEWS)[number];

export const view = signal<View>("Cluster");
/** Milliseconds since the run began, or null for its end. */
export const time = signal<number | null>(null);
/** The group that Why explains, if the user has picked one. */
export const explained = signal<string | null>(null);
export const inspected = signal<{ node: string } | { allocation: string } | null>(null);
export const dialog = signal<"gallery" | "share" | { fix: Fix } | null>(null);

export function show(name: View): void {
  inspected.value = null;
  view.value = name;
}

export function explain(group: string): void {
  explained.value = group;
  show("Why");
}

effect(() => {
  opening.value;
  time.value = null;
  explained.value = null;
  inspected.value = null;
});

const THEME = "sandtable:theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
export const isDark = signal((stored(THEME) ?? (systemIsDark.matches ? "dark" : "light")) === "dark");

systemIsDark.addEventListener("change", () => {
  if (!stored(THEME)) isDark.value = systemIsDark.matches;
});
effect(() => {
  document.documentElement.dataset.theme = isDark.value ? "dark" : "light";
});

export function switchTheme(): void {
  isDark.value = !isDark.value;
  store(THEME, isDark.value ? "dark" : "light");
}
