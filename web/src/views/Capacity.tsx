// Pictures of capacity: what is used, how many machines it takes, and how a rolling upgrade leaves them.

import type { Resources, Roll, Share, Size, Usage } from "sandtable";
import { Badge, Prose } from "../parts";
import { count, number, percent } from "../words";
import { Rows } from "./Rows";

const RESOURCES = [
  ["cpu", "MHz"],
  ["memory", "MB"],
] as const;
/** Past this, one square stands for several machines. */
const MOST_SQUARES = 200;

export function UsageView({ usage }: { usage: Usage }) {
  const row = (share: Share) => [
    share.name,
    number(share.allocations),
    ...RESOURCES.map(([key, unit]) => <Gauge key={key} share={share} resource={key} unit={unit} />),
  ];
  const table = (head: string, shares: Share[]) => (
    <Rows heads={[head, "Allocations", "CPU", "Memory"]} rows={shares.map(row)} />
  );
  return (
    <>
      <p class="legend">
        <i class="is-taken" /> reserved <i class="is-stranded" /> stranded: left over once the node is full of
        allocations of the usual size, {number(usage.usual.cpu)} MHz and {number(usage.usual.memory)} MB
      </p>
      {table("Node", [usage.cluster, ...usage.nodes])}
      {usage.pools.length > 1 && table("Pool", usage.pools)}
      {usage.datacenters.length > 1 && table("Datacenter", usage.datacenters)}
      {table("Job", usage.jobs)}
    </>
  );
}

function Gauge({ share, resource, unit }: { share: Share; resource: keyof Resources; unit: string }) {
  const [reserved, stranded, total] = [share.reserved[resource], share.stranded[resource], share.total[resource]];
  const words = `${number(reserved)} of ${number(total)} ${unit}`;
  return (
    <>
      <span class="gauge" role="img" aria-label={`${words} reserved, ${number(stranded)} stranded`}>
        <i class="is-taken" style={{ width: percent(reserved, total) }} />
        <i class="is-stranded" style={{ width: percent(stranded, total) }} />
      </span>
      <small>{words}</small>
    </>
  );
}

export function SizeView({ size: { machines, now, decided_by, one_fewer } }: { size: Size }) {
  return (
    <>
      {machines !== null && <Squares needed={machines} now={now} />}
      <Rows heads={[machines === null ? "What is wrong" : "With one fewer"]} rows={decided_by.map(sentence)} />
      <Rows heads={["One fewer would do with any of these, each tried"]} rows={one_fewer.map(sentence)} />
    </>
  );
}

function sentence(text: string) {
  return [<Prose key={text} text={text} />];
}

function Squares({ needed, now }: { needed: number; now: number }) {
  const each = Math.ceil(Math.max(needed, now, 1) / MOST_SQUARES);
  const parts = [
    { kind: "is-taken", label: "needed", machines: Math.min(needed, now) },
    { kind: "is-lacking", label: "to add", machines: needed - now },
    { kind: "is-spare", label: "spare", machines: now - needed },
  ].filter(({ machines }) => machines > 0);
  const words = parts.map(({ label, machines }) => `${number(machines)} ${label}`);
  return (
    <>
      <div class="squares" role="img" aria-label={words.join(", ")}>
        {parts.flatMap(({ kind, machines }) =>
          Array.from({ length: Math.ceil(machines / each) }, (_, index) => <i key={`${kind} ${index}`} class={kind} />),
        )}
      </div>
      <p class="legend">
        {parts.map(({ kind }, index) => (
          <span key={kind}>
            <i class={kind} /> {words[index]}
          </span>
        ))}
        {each > 1 && `A square is ${count(each, "machine")}.`}
      </p>
    </>
  );
}

export function RollView({ roll: { worst, load } }: { roll: Roll }) {
  const most = load.reduce((most, { before, after }) => Math.max(most, before, after), 0);
  const held = (allocations: number) => (
    <>
      <span class="gauge">
        <i class="is-taken" style={{ width: percent(allocations, most) }} />
      </span>
      <small>{count(allocations, "allocation")}</small>
    </>
  );
  const dips = worst.map(({ group, running, least_running, outage_seconds, during }) => [
    group,
    <Badge key="least" tone={least_running > 0 ? "note" : "warning"}>
      {number(least_running)} of {number(running)}
    </Badge>,
    outage_seconds > 0 ? `${number(outage_seconds)} s` : "none",
    during,
  ]);
  return (
    <>
      <Rows heads={["Service", "Fewest serving", "Outage", "During"]} rows={dips} />
      <Rows
        heads={["Node", "Before", "After"]}
        rows={load.map(({ node, before, after }) => [node, held(before), held(after)])}
      />
    </>
  );
}
