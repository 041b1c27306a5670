import { useMemo } from "preact/hooks";
import { quote, releases } from "sandtable/editor";
import { Icon } from "../parts";
import { outcome } from "../run/outcome";
import { go } from "../state/address";
import { dialog, isDark, switchTheme } from "../state/ui";
import { future, ownFile, past, redo, undo, writeAttribute } from "../state/workspace";

export function pickRelease(release: string): Promise<void> {
  return writeAttribute(ownFile("cluster"), "nomad_version", quote(release));
}

export function pickSeed(seed: number): Promise<void> {
  return writeAttribute(ownFile("cluster"), "seed", String(seed));
}

export function ReleaseOptions() {
  const newestFirst = useMemo(() => releases().reverse(), []);
  return newestFirst.map((release) => <option key={release}>{release}</option>);
}

export function Header() {
  const run = outcome.value;
  return (
    <header class="top">
      <h1>
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <rect width="24" height="24" rx="5" />
          <path d="M5 7.5h8m2 0h4M5 12h4m2 0h5M5 16.5h6" />
        </svg>
        sandtable
      </h1>
      <p class="tagline">What will Nomad do with these files?</p>
      <div class="tools">
        <button type="button" aria-haspopup="dialog" onClick={() => (dialog.value = "gallery")}>
          Examples <Icon name="down" />
        </button>
        <button type="button" title="Start from no files" onClick={() => go("#new")}>
          New
        </button>
        <label class="picker">
          Nomad
          <select
            aria-label="Nomad version"
            value={run?.nomad_version ?? ""}
            onChange={(event) => pickRelease(event.currentTarget.value)}
          >
            <ReleaseOptions />
          </select>
        </label>
        <label class="picker">
          Seed
          <input
            type="number"
            min={0}
            max={Number.MAX_SAFE_INTEGER}
            required
            value={run?.seed}
            onChange={({ currentTarget: input }) => input.reportValidity() && pickSeed(input.valueAsNumber)}
          />
        </label>
      </div>
      <div class="tools last">
        <button type="button" class="quiet" title="Undo the last change" disabled={!past.value.length} onClick={undo}>
          <Icon name="undo" label="Undo the last change" />
        </button>
        <button type="button" class="quiet" title="Redo" disabled={!future.value.length} onClick={redo}>
          <Icon name="redo" label="Redo" />
        </button>
        <button type="button" class="quiet" title="Switch theme" onClick={switchTheme}>
          <Icon name={isDark.value ? "sun" : "moon"} label={`Switch to the ${isDark.value ? "light" : "dark"} theme`} />
        </button>
        <button type="button" class="primary" aria-haspopup="dialog" onClick={() => (dialog.value = "share")}>
          Share
        </button>
      </div>
    </header>
  );
}
