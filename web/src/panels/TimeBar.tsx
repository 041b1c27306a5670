import { useEffect, useState } from "preact/hooks";
import { Icon } from "../parts";
import { goTo, outcome } from "../run/outcome";
import { time } from "../state/ui";
import { clock, percent } from "../words";

/** Playing takes this long, however long the run is. */
const PLAY_MS = 12_000;
const FRAME_MS = 80;

export function TimeBar() {
  const end = outcome.value?.now_ms ?? 0;
  const now = time.value ?? end;
  const [isPlaying, setPlaying] = useState(false);
  useEffect(() => {
    if (!isPlaying) return;
    time.value ??= 0;
    const timer = setInterval(() => {
      if (time.peek() !== null) goTo((time.peek() ?? 0) + Math.max(FRAME_MS, (end * FRAME_MS) / PLAY_MS));
      if (time.peek() === null) setPlaying(false);
    }, FRAME_MS);
    return () => clearInterval(timer);
  }, [isPlaying, end]);
  const nudge = (event: KeyboardEvent) => {
    const seconds = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (seconds === undefined) return;
    event.preventDefault();
    goTo((Math.round(now / 1000) + seconds) * 1000);
  };
  const spans = outcome.value?.step_spans ?? [];
  const step = time.value === null ? undefined : spans.findLast((span) => span.start_ms <= now);
  const ticks = new Set(spans.map((span) => percent(Math.round((200 * span.start_ms) / end), 200)));
  return (
    <div class="timebar">
      <button type="button" class="quiet" disabled={end === 0} onClick={() => setPlaying(!isPlaying)}>
        <Icon name={isPlaying ? "pause" : "play"} label={isPlaying ? "Pause" : "Play"} />
      </button>
      <div class="track">
        <div class="ticks">{end > 0 && [...ticks].map((left) => <i key={left} style={{ left }} />)}</div>
        <input
          type="range"
          aria-label="Time"
          aria-valuetext={`${clock(now)} of ${clock(end)}`}
          min={0}
          max={end}
          value={now}
          disabled={end === 0}
          style={{ "--filled": percent(now, end) }}
          onInput={(event) => goTo(event.currentTarget.valueAsNumber)}
          onKeyDown={nudge}
        />
      </div>
      <button type="button" class="quiet" disabled={time.value === null} onClick={() => goTo(end)}>
        <Icon name="end" label="Go to the end" />
      </button>
      <span class="clock">
        <strong>{clock(now)}</strong> / {clock(end)}
      </span>
      {step && <code class="current-step">{step.command}</code>}
    </div>
  );
}
