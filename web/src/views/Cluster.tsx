import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Datacenter, GroupSummary, Picture } from "sandtable";
import { Badge, Empty, Icon, Source, usePage } from "../parts";
import { engine, phase } from "../run/outcome";
import { useView } from "../run/useView";
import { attempt } from "../state/notices";
import { explain, inspected, show, time } from "../state/ui";
import { write } from "../state/workspace";
import { count, number } from "../words";
import { type Colours, NodeCard, NodeTile } from "./Node";
import { allocationsFound, isFound } from "./search";

/** With more nodes than this, each is a small tile. */
const MOST_CARDS = 36;
const COLOURS = 8;

export function Cluster() {
  const { value: picture, error } = useView("picture");
  if (error) return <Empty>{error}</Empty>;
  return picture ? <Topology picture={picture} /> : null;
}

function Topology({ picture }: { picture: Picture }) {
  const [filter, setFilter] = useState("");
  const [namespace, setNamespace] = useState("");
  const root = useSiblingHighlight(picture);
  const namespaces = [...new Set(picture.groups.map((group) => group.namespace))];
  const isWanted = (group: GroupSummary) => !namespaces.includes(namespace) || group.namespace === namespace;
  const colours: Colours = useMemo(
    () =>
      new Map(
        picture.groups.map((group, index) => [group.name, isWanted(group) ? `hue-${index % COLOURS}` : "hue-other"]),
      ),
    [picture, namespace],
  );
  const total = picture.datacenters.reduce((sum, { nodes }) => sum + nodes.length, 0);
  const datacenters = picture.datacenters
    .map(({ name, nodes }) => ({ name, nodes: nodes.filter((node) => isFound(node, filter)) }))
    .filter(({ nodes }) => nodes.length > 0);
  const isDense = datacenters.reduce((sum, { nodes }) => sum + nodes.length, 0) > MOST_CARDS;
  const [shown, more] = usePage(datacenters, 24);
  const groups = picture.groups.filter(isWanted);
  const [listed, moreGroups] = usePage(
    groups.toSorted((a, b) => Number(b.unplaced > 0) - Number(a.unplaced > 0)),
    30,
  );
  return (
    <div class="topology" ref={root}>
      <div class="machines">
        <input
          type="search"
          aria-label="Find a node or an allocation"
          placeholder="Find a node or an allocation, by name or id"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        {shown.length === 0 && (
          <Empty>{total === 0 ? "There are no machines." : "No node or allocation has that name or id."}</Empty>
        )}
        {shown.map((datacenter) => (
          <Site key={datacenter.name} datacenter={datacenter} colours={colours} isDense={isDense} filter={filter} />
        ))}
        {more}
      </div>
      <section class="work" aria-label="Task groups">
        <h2>Work</h2>
        {namespaces.length > 1 && (
          <select
            aria-label="Namespace"
            value={namespace}
            onChange={(event) => setNamespace(event.currentTarget.value)}
          >
            <option value="">All namespaces</option>
            {namespaces.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        {groups.length === 0 && <p class="faint">No job is registered.</p>}
        {listed.map((group) => (
          <Group key={group.name} group={group} colour={colours.get(group.name)} />
        ))}
        {moreGroups}
      </section>
    </div>
  );
}

/** Lights every piece of the group under the pointer or focus. It goes around Preact, to stay quick at 1,000 nodes. */
function useSiblingHighlight(picture: Picture) {
  const root = useRef<HTMLDivElement>(null);
  const subject = inspected.value;
  useEffect(() => {
    const element = root.current;
    if (!element) return;
    const chosen = subject && "allocation" in subject ? `[data-allocation="${CSS.escape(subject.allocation)}"]` : null;
    let lit: string | undefined;
    const light = (from: EventTarget | null) => {
      const hovered = from instanceof Element ? from.closest<HTMLElement>("[data-group]") : null;
      const group = (hovered ?? (chosen ? element.querySelector<HTMLElement>(chosen) : null))?.dataset.group;
      if (group === lit && from) return;
      lit = group;
      element.classList.toggle("has-lit", group !== undefined);
      for (const piece of element.querySelectorAll<HTMLElement>("[data-group]")) {
        piece.toggleAttribute("data-lit", piece.dataset.group === group);
      }
    };
    const listening = new AbortController();
    for (const name of ["pointerover", "focusin"]) element.addEventListener(name, (e) => light(e.target), listening);
    for (const name of ["pointerleave", "focusout"]) element.addEventListener(name, () => light(null), listening);
    light(null);
    return () => listening.abort();
  }, [picture, subject]);
  return root;
}

interface SiteProps {
  datacenter: Datacenter;
  colours: Colours;
  isDense: boolean;
  filter: string;
}

function Site({ datacenter, colours, isDense, filter }: SiteProps) {
  const [nodes, more] = usePage(datacenter.nodes, 1000);
  const ready = datacenter.nodes.filter((node) => node.status === "ready");
  const share = (resource: "cpu" | "memory") => {
    const sum = (part: "used" | "capacity") => ready.reduce((total, node) => total + node[resource][part], 0);
    return `${Math.round((100 * sum("used")) / Math.max(1, sum("capacity")))}%`;
  };
  const longestName = nodes.reduce((longest, { name }) => Math.max(longest, name.length), 0);
  return (
    <section class="site">
      <h2>
        {datacenter.name}
        <span>
          {count(datacenter.nodes.length, "node")} · CPU {share("cpu")} · memory {share("memory")}
        </span>
      </h2>
      <div class={isDense ? "tiles" : "cards"} style={{ "--letters": longestName }}>
        {nodes.map((node) =>
          isDense ? (
            <NodeTile key={node.name} node={node} colours={colours} />
          ) : (
            <NodeCard key={node.name} node={node} colours={colours} listed={allocationsFound(node, filter)} />
          ),
        )}
      </div>
      {more}
    </section>
  );
}

function Group({ group, colour }: { group: GroupSummary; colour: string | undefined }) {
  const { desired, running, complete, failed, unplaced } = group;
  const tally = [`${number(running)} of ${number(desired)} running`, complete > 0 && `${number(complete)} complete`];
  return (
    <div class={`group ${colour} ${unplaced > 0 ? "is-short" : ""}`} data-group={group.name}>
      <h3>
        <i class="swatch" />
        <Source place={group.place}>{group.name}</Source>
      </h3>
      <p>{tally.filter(Boolean).join(" · ")}</p>
      <p class="faint">
        {number(group.cpu)} MHz · {number(group.memory)} MB
        {group.job_type !== "service" && ` · ${group.job_type}`}
        {group.job_status === "dead" && " · dead"}
      </p>
      {failed > 0 && <Badge tone="warning">{number(failed)} failed</Badge>}
      {unplaced > 0 && (
        <button type="button" class="unplaced" onClick={() => explain(group.name)}>
          <Icon name="error" />
          {number(unplaced)} not placed
          <span>Why?</span>
        </button>
      )}
      {group.place && (
        <div class="actions">
          {EXPERIMENTS.map((experiment) => (
            <button
              key={experiment.label}
              type="button"
              class="link"
              aria-label={`${experiment.label}: ${group.name}`}
              disabled={phase.value === "running"}
              onClick={() => tryOut(experiment, group.name)}
            >
              {experiment.label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

const EXPERIMENTS = [
  { label: "Try an update", method: "withUpdate", said: "is the job's next version. Edit it to try another change." },
  { label: "Make it crash", method: "withCrash", said: "now ends with a `workload` block that makes the tasks exit." },
] as const;

/** Each writes files that show how it is done, and that the user can go on from. */
function tryOut({ label, method, said }: (typeof EXPERIMENTS)[number], group: string): Promise<void> {
  return attempt(`“${label}” does not work for ${group}`, async () => {
    const written = await engine().call(method, group);
    write(written, `${Object.keys(written)[0]} ${said}`);
    time.value = null;
    if (method === "withUpdate") show("Deployments");
  });
}
