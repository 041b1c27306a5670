// The answer to a what-if.

import type { ComponentChildren } from "preact";
import type { Answer, Comparison, Headroom, Loss, SeedOutcome } from "sandtable";
import { pickSeed } from "../panels/Header";
import { Badge, Icon, Prose } from "../parts";
import { clock, count, number } from "../words";
import { RollView, SizeView, UsageView } from "./Capacity";
import { Rows } from "./Rows";

export function AnswerView({ answer }: { answer: Answer }) {
  const tone = answer.has_problem ? "warning" : "ok";
  return (
    <>
      <p class={`callout tone-${tone}`} role="status">
        <Icon name={tone} label={tone} />
        <span>
          <Prose text={answer.summary} />
        </span>
      </p>
      {answer.kind === "loss" && <Losses outcomes={answer.outcomes} />}
      {answer.kind === "headroom" && <Room headroom={answer} />}
      {answer.kind === "seeds" && <Seeds outcomes={answer.outcomes} />}
      {answer.kind === "versions" && <Versions comparison={answer} />}
      {answer.kind === "size" && <SizeView size={answer} />}
      {answer.kind === "usage" && <UsageView usage={answer} />}
      {answer.kind === "roll" && <RollView roll={answer} />}
      {answer.kind === "roll" && <Losses outcomes={answer.outcomes} />}
    </>
  );
}

function Losses({ outcomes }: { outcomes: Loss[] }) {
  const harm = (loss: Loss) => Object.keys(loss.causes).length + Object.keys(loss.outage_seconds).length;
  const isDrain = outcomes.some((loss) => loss.drain_seconds !== null);
  const rows = outcomes
    .toSorted((a, b) => harm(b) - harm(a))
    .map((loss) => [
      loss.nodes.length > 1 ? `${loss.name} (${count(loss.nodes.length, "node")})` : loss.name,
      // Batch work that a drain kills has a cause, and no allocation that waits for a place.
      orNothing({ ...loss.causes, ...loss.unplaced }, (group) => (
        <>
          <Badge tone="error">{loss.unplaced[group] ? `${loss.unplaced[group]} of ${group}` : group}</Badge>
          <small>
            <Prose text={loss.causes[group] ?? ""} />
          </small>
          {group in loss.unplaced_before && <small>{loss.unplaced_before[group]} had no place before</small>}
        </>
      )),
      orNothing(loss.outage_seconds, (group, seconds) => (
        <Badge tone={seconds === null ? "error" : "warning"}>
          {seconds === null ? `${group} stays down` : `${group} for ${number(seconds)} s`}
        </Badge>
      )),
      ...(isDrain ? [loss.drain_seconds === null ? "never ends" : clock(1000 * loss.drain_seconds)] : []),
    ]);
  return <Rows heads={["Without", "Stranded", "Outages", ...(isDrain ? ["The drain takes"] : [])]} rows={rows} />;
}

function orNothing<T>(byGroup: Record<string, T>, show: (group: string, value: T) => ComponentChildren) {
  const entries = Object.entries(byGroup);
  if (entries.length === 0) return <Badge tone="ok">none</Badge>;
  return entries.map(([group, value]) => <p key={group}>{show(group, value)}</p>);
}

function Room({ headroom }: { headroom: Headroom }) {
  const rows = headroom.nodes.map(({ node, more, stopped_by }) => [node, number(more), stopped_by.join("; ")]);
  return <Rows heads={["Node", "More allocations", "Then stopped by"]} rows={rows} />;
}

function Seeds({ outcomes }: { outcomes: SeedOutcome[] }) {
  const total = outcomes.reduce((sum, { seeds }) => sum + seeds.length, 0);
  const rows = outcomes.map(({ seeds, unplaced, problems }) => {
    const short = Object.entries(unplaced).map(([group, missing]) => `${missing} of ${group} not placed`);
    const troubles = problems.length > 0 ? problems : short;
    const [seed = 1] = seeds;
    return [
      `${number((100 * seeds.length) / total)}% (${count(seeds.length, "seed")})`,
      troubles.length === 0 ? (
        <Badge key="well" tone="ok">
          all is well
        </Badge>
      ) : (
        troubles.map((trouble) => (
          <p key={trouble}>
            <Icon name="error" /> <Prose text={trouble} />
          </p>
        ))
      ),
      <button key="seed" type="button" class="link" onClick={() => pickSeed(seed)}>
        Use seed {seed}
      </button>,
    ];
  });
  return <Rows heads={["Odds", "How it ends", "See it"]} rows={rows} />;
}

function Versions({ comparison: { from, to, changes, rows } }: { comparison: Comparison }) {
  return (
    <>
      <Rows heads={["Outcome", `On ${from}`, `On ${to}`]} rows={changes.map((c) => [c.subject, c.from, c.to])} />
      <Rows
        heads={["Known difference", "In", "What that release does"]}
        rows={rows.map((r) => [r.id, r.affects, r.behaviour])}
      />
    </>
  );
}
