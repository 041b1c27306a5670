// What the edits since the pin do to the running cluster.

import type { GroupChange, Rollback } from "sandtable";
import { Badge, Icon, Prose, Scroller, Table, type Tone, usePage } from "../parts";
import { goTo, outcome } from "../run/outcome";
import { show } from "../state/ui";
import { before, pin, unpin } from "../state/workspace";
import { clock, count, number } from "../words";

const TONES: Partial<Record<GroupChange["change"], Tone>> = { removed: "warning", displaced: "warning" };
const HEADS = ["Group", "Change", "Allocations", "Replaced", "Fewest serving", "Outage", "Takes"];

export function Change() {
  const change = outcome.value?.change;
  const [groups, more] = usePage(change?.groups ?? [], 20);
  if (!before.value) return null;
  const seeRollout = () => {
    goTo(Number.POSITIVE_INFINITY);
    show("Deployments");
  };
  return (
    <Scroller label="Change" kind="change">
      <div class="actions">
        <b>Since the pin</b>
        <span class="faint">
          {change?.groups.length ? `the worst of ${count(change.seeds, "seed")}` : "Edit a file to see what that does."}
        </span>
        {groups.length > 0 && (
          <button type="button" class="link" onClick={seeRollout}>
            Rollout
          </button>
        )}
        <button type="button" class="link" onClick={pin}>
          Pin again
        </button>
        <button type="button" class="link" onClick={unpin}>
          Unpin
        </button>
      </div>
      {groups.length > 0 && (
        <Table label="Groups that the change touches" heads={HEADS}>
          {groups.map((group) => (
            <Row key={group.group} group={group} />
          ))}
        </Table>
      )}
      {more}
      {change?.promoted.map((job) => (
        <Remark key={job} tone="note" text={`The canaries of ${job} wait for an operator. Here they are promoted.`} />
      ))}
      {change?.rollbacks.map((rollback) => (
        <Remark key={rollback.job} tone={toneOf(rollback)} text={rollback.summary} />
      ))}
      {change?.resolved.map(({ title }) => (
        <Remark key={title} tone="ok" text={`Resolved: ${title}`} />
      ))}
    </Scroller>
  );
}

function Row({ group }: { group: GroupChange }) {
  const hasBothSides = group.change !== "added" && group.change !== "removed";
  return (
    <tr>
      <th scope="row">{group.group}</th>
      <td>
        <Badge tone={TONES[group.change] ?? "note"}>{group.is_luck ? `${group.change} (luck)` : group.change}</Badge>
        <small>{group.causes.join(", ")}</small>
      </td>
      <td>
        {group.before === group.after ? number(group.after) : `${number(group.before)} to ${number(group.after)}`}
      </td>
      <td>{number(group.replaced)}</td>
      <td>{hasBothSides ? number(group.least_running) : "-"}</td>
      <td>{hasBothSides ? <Outage group={group} /> : "-"}</td>
      <td>{clock(1000 * group.seconds)}</td>
    </tr>
  );
}

function Outage({ group: { stays_down, outage_seconds } }: { group: GroupChange }) {
  if (stays_down) return <Badge tone="error">stays down</Badge>;
  return outage_seconds > 0 ? <Badge tone="warning">{number(outage_seconds)} s</Badge> : <Badge tone="ok">none</Badge>;
}

function toneOf({ problem, outage_seconds }: Rollback): Tone {
  return problem !== null ? "warning" : outage_seconds > 0 ? "note" : "ok";
}

function Remark({ tone, text }: { tone: Tone; text: string }) {
  return (
    <p class={`remark tone-${tone}`}>
      <Icon name={tone} />
      <span>
        <Prose text={text} />
      </span>
    </p>
  );
}
