import type { Lane, Mark, Rollout, Timeline } from "sandtable";
import { Badge, Empty, Icon, type IconName, Moment, Prose, type Tone, usePage } from "../parts";
import { outcome } from "../run/outcome";
import { useView } from "../run/useView";
import { inspected, time } from "../state/ui";
import { clock, count, percent } from "../words";

const MARKS: Record<string, [IconName, Tone]> = {
  healthy: ["ok", "ok"],
  successful: ["ok", "ok"],
  unhealthy: ["error", "error"],
  failed: ["error", "error"],
  deadline: ["flag", "warning"],
  promoted: ["up", "note"],
  reverted: ["undo", "warning"],
  paused: ["pause", "note"],
  resumed: ["play", "note"],
  cancelled: ["stop", "note"],
  replaced: ["redo", "note"],
  stopped: ["stop", "warning"],
};
const STATUS: Record<string, Tone> = { successful: "ok", failed: "error", cancelled: "note", paused: "warning" };
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400];

/** The stretch of time that one chart covers. */
interface Axis {
  start: number;
  end: number;
  /** Where things that are still going on end. */
  now: number;
}

export function Deployments() {
  const { value, error } = useView("timelines");
  // Those that failed or still run come first, and then the newest.
  const isOver = ({ status }: Timeline) => Number(status === "successful" || status === "cancelled");
  // In a change, those of the pinned files ended before the clock began.
  const own = outcome.value?.change ? value?.filter(({ end_ms }) => end_ms !== 0) : value;
  const sorted = own?.toSorted((a, b) => isOver(a) - isOver(b) || b.start_ms - a.start_ms);
  const [timelines, more] = usePage(sorted ?? [], 10);
  if (error) return <Empty>{error}</Empty>;
  if (own?.length === 0) return <Empty>There is no deployment at this point of the run.</Empty>;
  return (
    <div class="stack">
      {timelines.map((each) => (
        <Deployment key={`${each.namespace} ${each.job} ${each.version} ${each.start_ms}`} timeline={each} />
      ))}
      {more}
    </div>
  );
}

function Deployment({ timeline }: { timeline: Timeline }) {
  const [lanes, more] = usePage(timeline.lanes, 20);
  const now = time.value ?? outcome.value?.now_ms ?? 0;
  const marks = [...timeline.marks, ...timeline.lanes.flatMap((lane) => lane.marks)];
  const last = marks.reduce((latest, mark) => Math.max(latest, mark.time_ms), timeline.end_ms ?? now);
  const axis = { start: timeline.start_ms, end: last + Math.max(500, (last - timeline.start_ms) * 0.06), now };
  const name = timeline.namespace === "default" ? timeline.job : `${timeline.namespace}:${timeline.job}`;
  return (
    <article class="deployment">
      <h2>
        {name} <span class="faint">version {timeline.version}</span>
        <Badge tone={STATUS[timeline.status] ?? "waiting"}>{timeline.status}</Badge>
        <span class="description">{timeline.description}</span>
      </h2>
      {timeline.groups.map((group) => (
        <p key={group.group} class="faint">
          <b>{group.group}</b>: {tally(group)}
        </p>
      ))}
      <div class="chart">
        <div class="lane axis">
          <span />
          <div class="rail">
            {ticks(axis).map((ms) => (
              <time key={ms} style={{ left: left(axis, ms) }}>
                {clock(ms)}
              </time>
            ))}
          </div>
        </div>
        <div class="lane">
          <span class="lane-name">deployment</span>
          <div class="rail">
            <Span axis={axis} kind="whole" from={timeline.start_ms} to={timeline.end_ms} />
            <Marks axis={axis} marks={timeline.marks} />
          </div>
        </div>
        {lanes.map((lane) => (
          <Allocation key={lane.allocation} lane={lane} axis={axis} />
        ))}
      </div>
      {more}
      <Story timeline={timeline} />
    </article>
  );
}

function tally(group: Rollout): string {
  const canaries = `${count(group.canaries, "canary", "canaries")}, ${group.promoted ? "promoted" : "not promoted"}`;
  return [
    // A system job wants fewer allocations once a node has left.
    group.healthy > group.desired ? `${group.healthy} healthy` : `${group.healthy} of ${group.desired} healthy`,
    group.unhealthy > 0 && `${group.unhealthy} unhealthy`,
    `${group.placed} placed`,
    group.canaries > 0 && canaries,
    group.fewest_serving > 0 && `never fewer than ${group.fewest_serving} serving`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function Allocation({ lane, axis }: { lane: Lane; axis: Axis }) {
  return (
    <div class="lanes">
      <div class="lane">
        <span class="lane-name">
          <button type="button" class="link" onClick={() => (inspected.value = { allocation: lane.allocation })}>
            {lane.name}
          </button>
          <small>{lane.canary ? `canary · ${lane.node}` : lane.node}</small>
        </span>
        <div class="rail">
          <Span axis={axis} kind="allocation" from={lane.start_ms} to={lane.end_ms} />
          <Marks axis={axis} marks={lane.marks} />
        </div>
      </div>
      {lane.tasks.map((task) => (
        <div key={task.name} class="lane task">
          <span class="lane-name">{task.name}</span>
          <div class="rail">
            {task.runs.map((run, index) => (
              <Span key={index} axis={axis} kind={run.failed ? "failed" : "ran"} from={run.start_ms} to={run.end_ms} />
            ))}
          </div>
        </div>
      ))}
    </div>
  );
}

function Span({ axis, kind, from, to }: { axis: Axis; kind: string; from: number; to: number | null }) {
  const [start, end] = [Math.max(from, axis.start), Math.min(to ?? axis.now, axis.end)];
  if (end < start) return null;
  const words = `${clock(from)} to ${to === null ? "now" : clock(to)}${kind === "failed" ? ", failed" : ""}`;
  const style = { left: left(axis, start), width: percent(end - start, axis.end - axis.start) };
  return <span class={`span is-${kind}`} role="img" aria-label={words} title={words} style={style} />;
}

function Marks({ axis, marks }: { axis: Axis; marks: Mark[] }) {
  // Marks of one moment fan out to the left, so that none hides another.
  const within = marks.filter((mark) => mark.time_ms >= axis.start && mark.time_ms <= axis.end);
  return within.map((mark, index) => {
    const later = within.slice(index + 1).filter((other) => other.time_ms === mark.time_ms).length;
    const [icon, tone] = MARKS[mark.kind] ?? ["note", "note"];
    const words = `${clock(mark.time_ms)} ${mark.kind}: ${mark.text}`;
    const style = { left: `calc(${left(axis, mark.time_ms)} - ${later * 19}px)` };
    return (
      <span key={index} class={`mark tone-${tone}`} style={style} title={words}>
        <Icon name={icon} label={words} />
      </span>
    );
  });
}

/** The marks that matter, in words. A click takes the slider there. */
function Story({ timeline }: { timeline: Timeline }) {
  const ofLanes = timeline.lanes.flatMap((lane) =>
    lane.marks
      .filter((mark) => ["unhealthy", "replaced", "stopped"].includes(mark.kind))
      .map((mark) => ({ ...mark, allocation: lane.allocation, text: `${lane.name}: ${mark.text}` })),
  );
  const [marks, more] = usePage<Mark & { allocation?: string }>(
    [...ofLanes, ...timeline.marks].sort((a, b) => a.time_ms - b.time_ms),
    8,
  );
  return (
    <>
      <ol class="events">
        {marks.map((mark, index) => (
          <li key={index} class={`tone-${MARKS[mark.kind]?.[1] ?? "note"}`}>
            <Moment mark={mark} allocation={mark.allocation} />
            <Icon name={MARKS[mark.kind]?.[0] ?? "note"} label={mark.kind} />
            <span>
              <Prose text={mark.text} />
            </span>
          </li>
        ))}
      </ol>
      {more}
    </>
  );
}

function left(axis: Axis, ms: number): string {
  return percent(ms - axis.start, axis.end - axis.start);
}

function ticks({ start, end }: Axis): number[] {
  const rough = (end - start) / 5000;
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds >= rough) ?? Math.ceil(rough / 86_400) * 86_400);
  const first = Math.ceil(start / step) * step;
  return Array.from({ length: Math.floor((end - first) / step) + 1 }, (_, index) => first + index * step);
}
