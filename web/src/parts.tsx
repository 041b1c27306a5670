// Small pieces that several panels use.

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Mark, Place } from "sandtable";
import { engine, goTo } from "./run/outcome";
import { attempt } from "./state/notices";
import { dialog } from "./state/ui";
import { reveal } from "./state/workspace";
import { clock, number } from "./words";

/** Strokes on a 16 by 16 grid. Each state has a shape of its own, so colour is never the only sign. */
const ICONS = {
  ok: "M3 8.5l3.5 3.5L13 4.5",
  error: "M4 4l8 8M12 4l-8 8",
  warning: "M8 2.2l6.3 11.3H1.7zM8 6.5v3M8 11.5v.1",
  note: "M8 1.8a6.2 6.2 0 100 12.4A6.2 6.2 0 008 1.8zM8 7.5V11M8 5v.1",
  alert: "M8 1.8a6.2 6.2 0 100 12.4A6.2 6.2 0 008 1.8zM8 4.8v3.7M8 11v.1",
  waiting: "M8 1.8a6.2 6.2 0 100 12.4A6.2 6.2 0 008 1.8zM8 4.8V8l2.2 1.6",
  play: "M4.5 2.8v10.4L13 8z",
  pause: "M5.5 3v10M10.5 3v10",
  end: "M3.5 3.5v9L10 8zM12.5 3v10",
  stop: "M4 4h8v8H4z",
  plus: "M8 3v10M3 8h10",
  down: "M4 6l4 4 4-4",
  up: "M8 13V3.5M4 7.5l4-4 4 4",
  undo: "M6 3L2.8 6.2 6 9.4M3 6.2h6.5a3.4 3.4 0 010 6.8H7",
  redo: "M10 3l3.2 3.2L10 9.4M13 6.2H6.5a3.4 3.4 0 000 6.8H9",
  flag: "M4 14V2.5h8l-2 3 2 3H4",
  sun: "M8 5.2a2.8 2.8 0 100 5.6 2.8 2.8 0 000-5.6zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.5A5.8 5.8 0 016.5 2.5a5.8 5.8 0 107 7z",
};

export type IconName = keyof typeof ICONS;
export type Tone = "ok" | "error" | "warning" | "note" | "waiting";

export function Icon({ name, label }: { name: IconName; label?: string }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" role="img" aria-label={label} aria-hidden={!label}>
      <path d={ICONS[name]} />
    </svg>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return (
    <span class={`badge tone-${tone}`}>
      <Icon name={tone} />
      {children}
    </span>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{typeof children === "string" ? <Prose text={children} /> : children}</p>;
}

/** One of the engine's sentences, in which backticks mark code. */
export function Prose({ text }: { text: string }) {
  // Splitting on a group leaves what it matched at the odd positions.
  return (
    <>
      {text.split(/`([^`\n]+)`/).map((piece, index) =>
        index % 2 ? (
          <code key={index} class="quoted">
            {piece}
          </code>
        ) : (
          piece
        ),
      )}
    </>
  );
}

/** The time of an event, as a link that takes the slider to where the views first show it. */
export function Moment({ mark, allocation }: { mark: Mark; allocation?: string }) {
  const go = async () => goTo(allocation ? await engine().call("whenHeard", allocation, mark) : mark.time_ms);
  return (
    <button
      type="button"
      class="link"
      title="Move the time slider here"
      onClick={() => attempt("The slider could not be moved", go)}
    >
      <time>{clock(mark.time_ms)}</time>
    </button>
  );
}

/** A link into the editor. */
export function Source({ place, children }: { place: Place | null; children?: ComponentChildren }) {
  if (!place) return <>{children}</>;
  const where = `${place.file}:${place.line}`;
  return (
    <button
      type="button"
      class={children ? "link" : "link source"}
      title={`Go to ${where}`}
      onClick={() => reveal(place)}
    >
      {children ?? where}
    </button>
  );
}

/** A part that scrolls on its own, which the keyboard must be able to reach. */
export function Scroller({ label, kind, children }: { label: string; kind: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: without focus, the arrow keys cannot scroll it.
    <section class={`scroller ${kind}`} aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

export function Table({ label, heads, children }: { label: string; heads: string[]; children: ComponentChildren }) {
  return (
    <Scroller label={label} kind="table">
      <table>
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head} scope="col">
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </Scroller>
  );
}

/** The start of a long list, and a button for more of it. */
export function usePage<T>(items: T[], size: number): [T[], ComponentChildren] {
  const [pages, setPages] = useState(1);
  const rest = items.length - pages * size;
  const more = rest > 0 && (
    <button type="button" class="link more" onClick={() => setPages(pages * 2)}>
      Show more ({number(rest)} left)
    </button>
  );
  return [items.slice(0, pages * size), more];
}

interface TabsProps<T> {
  label: string;
  names: readonly T[];
  chosen: T;
  panel: string;
  onChoose: (name: T) => void;
  extra?: (name: T) => ComponentChildren;
}

export function Tabs<T extends string>({ label, names, chosen, panel, onChoose, extra }: TabsProps<T>) {
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const tab = list.current?.children[names.indexOf(chosen)];
    if (!list.current || !(tab instanceof HTMLElement)) return;
    if (list.current.contains(document.activeElement)) tab.focus();
    list.current.scrollLeft = tab.offsetLeft - (list.current.clientWidth - tab.offsetWidth) / 2;
    list.current.scrollTop = tab.offsetTop - (list.current.clientHeight - tab.offsetHeight) / 2;
  }, [chosen]);
  const step = (event: KeyboardEvent) => {
    const at = names.indexOf(chosen);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % names.length, Home: 0, End: -1 }[event.key];
    const next = to === undefined ? undefined : names.at(to);
    if (next === undefined) return;
    event.preventDefault();
    onChoose(next);
  };
  return (
    <div class="tabs" role="tablist" aria-label={label} ref={list} onKeyDown={step}>
      {names.map((name) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === chosen}
          aria-controls={panel}
          tabIndex={name === chosen ? 0 : -1}
          onClick={() => onChoose(name)}
        >
          {name}
          {extra?.(name)}
        </button>
      ))}
    </div>
  );
}

export function Dialog({ title, wide, children }: { title: string; wide?: boolean; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const opener = document.activeElement;
    element.current?.showModal();
    return () => (opener instanceof HTMLElement ? opener.focus() : undefined);
  }, []);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: a click on the backdrop does what Escape already does.
    <dialog
      ref={element}
      class={wide ? "wide" : undefined}
      aria-labelledby="dialog-title"
      onClose={closeDialog}
      onClick={(event) => event.target === element.current && closeDialog()}
    >
      <div class="dialog-head">
        <h2 id="dialog-title">
          <Prose text={title} />
        </h2>
        <button type="button" class="quiet" onClick={closeDialog}>
          <Icon name="error" label="Close" />
        </button>
      </div>
      <div class="dialog-body">{children}</div>
    </dialog>
  );
}

export function closeDialog(): void {
  dialog.value = null;
}
