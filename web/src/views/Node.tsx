import type { AllocSummary, NodeSummary } from "sandtable";
import { Badge, Icon } from "../parts";
import { inspected } from "../state/ui";
import { count, number, percent } from "../words";
import { allocState, nodeState } from "./states";

/** A class name for each group. */
export type Colours = Map<string, string>;

interface Props {
  node: NodeSummary;
  colours: Colours;
}

const MOST_CHIPS = 12;
const MOST_SLICES = 40;
const RESOURCES = [
  ["cpu", "CPU", "MHz"],
  ["memory", "Memory", "MB"],
] as const;

/** `listed` are the allocations that get a chip. */
export function NodeCard({ node, colours, listed }: Props & { listed: AllocSummary[] }) {
  const [tone, words] = nodeState(node);
  const rest = listed.length - MOST_CHIPS;
  const open = () => (inspected.value = { node: node.name });
  return (
    <article class={`card is-${tone}`}>
      <h3>
        <button type="button" class="link" onClick={open}>
          {node.name}
        </button>
        {node.pool !== "default" && node.pool !== "" && <span class="faint">pool {node.pool}</span>}
        <Badge tone={tone}>{words}</Badge>
      </h3>
      {node.status === "failed to start" ? (
        <button type="button" class="unplaced" onClick={open}>
          The agent exits <span>Why?</span>
        </button>
      ) : (
        RESOURCES.map(([resource, label, unit]) => (
          <div key={resource} class="meter">
            <span>{label}</span>
            <span>
              <b>{number(node[resource].used)}</b> / {number(node[resource].capacity)} {unit}
            </span>
            <Bar node={node} colours={colours} resource={resource} mostSlices={MOST_SLICES} />
          </div>
        ))
      )}
      <div class="chips">
        {listed.slice(0, MOST_CHIPS).map((allocation) => (
          <Chip key={allocation.id} allocation={allocation} colour={colours.get(allocation.group)} />
        ))}
        {rest > 0 && (
          <button type="button" class="link" onClick={open}>
            and {number(rest)} more
          </button>
        )}
      </div>
    </article>
  );
}

export function NodeTile({ node, colours }: Props) {
  const [tone, words] = nodeState(node);
  const use = RESOURCES.map(([key, label, unit]) => `${label} ${node[key].used} of ${node[key].capacity} ${unit}`);
  return (
    <button
      type="button"
      class={`tile is-${tone}`}
      title={[node.name, words, count(node.allocations.length, "allocation"), ...use].join("\n")}
      onClick={() => (inspected.value = { node: node.name })}
    >
      <span class="tile-name">
        {tone !== "ok" && <Icon name={tone} label={words} />}
        {node.name}
      </span>
      <Bar node={node} colours={colours} resource="cpu" mostSlices={0} />
      <Bar node={node} colours={colours} resource="memory" mostSlices={0} />
    </button>
  );
}

/** A slice for each allocation or, past `mostSlices`, for each group. The figures and chips say the same in words. */
function Bar({ node, colours, resource, mostSlices }: Props & { resource: "cpu" | "memory"; mostSlices: number }) {
  const isWhole = node.allocations.length <= mostSlices;
  const slices = new Map<string, { allocation: AllocSummary; size: number }>();
  for (const allocation of node.allocations) {
    const key = isWhole ? allocation.id : allocation.group;
    slices.set(key, { allocation, size: (slices.get(key)?.size ?? 0) + allocation[resource] });
  }
  return (
    <span class="bar" aria-hidden="true">
      {[...slices].map(([key, { allocation, size }]) => (
        // biome-ignore lint/a11y: the allocation's chip is the way in for the keyboard.
        <i
          key={key}
          class={colours.get(allocation.group)}
          style={{ width: percent(size, node[resource].capacity) }}
          data-group={allocation.group}
          title={isWhole ? `${allocation.name}: ${number(size)} ${resource === "cpu" ? "MHz" : "MB"}` : undefined}
          onClick={isWhole ? () => (inspected.value = { allocation: allocation.id }) : undefined}
        />
      ))}
    </span>
  );
}

export function Chip({ allocation, colour }: { allocation: AllocSummary; colour?: string }) {
  const [tone, words] = allocState(allocation);
  return (
    <button
      type="button"
      class={`chip ${colour ?? ""}`}
      data-group={allocation.group}
      data-allocation={allocation.id}
      title={`${allocation.name}, version ${allocation.version}: ${words}`}
      onClick={() => (inspected.value = { allocation: allocation.id })}
    >
      {colour && <i class="swatch" />}
      <span>{allocation.name}</span>
      {allocation.version > 0 && <small>v{allocation.version}</small>}
      {allocation.canary && <small>canary</small>}
      <Icon name={tone} label={words} />
    </button>
  );
}
