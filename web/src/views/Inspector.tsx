import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Action, ServiceDetail, TaskDetail } from "sandtable";
import { appendSteps } from "../panels/Console";
import { Badge, Empty, Icon, Moment, Scroller, Source, type Tone, usePage } from "../parts";
import { phase } from "../run/outcome";
import { useView } from "../run/useView";
import { inspected, time } from "../state/ui";
import { count, number } from "../words";
import { Chip } from "./Node";
import { allocState, nodeState } from "./states";

function close(): void {
  inspected.value = null;
}

/** A node or an allocation, beside the view, at the slider's time. */
export function Inspector({ subject }: { subject: { node: string } | { allocation: string } }) {
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    const opener = document.activeElement;
    return () =>
      opener instanceof HTMLElement && opener.isConnected ? opener.focus({ preventScroll: true }) : undefined;
  }, []);
  useEffect(() => panel.current?.focus(), [subject]);
  return (
    <aside
      class="inspector"
      aria-label="Details"
      tabIndex={-1}
      ref={panel}
      onKeyDown={(e) => e.key === "Escape" && close()}
    >
      {"node" in subject ? (
        <Node key={subject.node} name={subject.node} />
      ) : (
        <Allocation key={subject.allocation} id={subject.allocation} />
      )}
    </aside>
  );
}

function Frame({ title, state, children }: { title: string; state?: [Tone, string]; children: ComponentChildren }) {
  return (
    <>
      <div class="inspector-head">
        <h2>{title}</h2>
        {state && <Badge tone={state[0]}>{state[1]}</Badge>}
        <button type="button" class="quiet" onClick={close}>
          <Icon name="error" label="Close the details" />
        </button>
      </div>
      <Scroller label={title} kind="inspector-body">
        {children}
      </Scroller>
    </>
  );
}

/** Pairs whose value is empty are left out. */
function Facts({ pairs, isCode }: { pairs: [string, ComponentChildren][]; isCode?: boolean }) {
  return (
    <dl class={isCode ? "facts code" : "facts"}>
      {pairs.flatMap(([term, value]) => (value ? [<dt key={term}>{term}</dt>, <dd key={`${term}=`}>{value}</dd>] : []))}
    </dl>
  );
}

function Node({ name }: { name: string }) {
  const { value: node, error } = useView("node", name);
  const [allocations, more] = usePage(node?.summary.allocations ?? [], 40);
  if (!node)
    return (
      <Frame title={name}>
        {(error || node === null) && <Empty>{error ?? "There is no such machine now."}</Empty>}
      </Frame>
    );
  const { summary } = node;
  const use = (key: "cpu" | "memory" | "disk", unit: string) =>
    summary[key].capacity > 0 && `${number(summary[key].used)} of ${number(summary[key].capacity)} ${unit}`;
  return (
    <Frame title={name} state={nodeState(summary)}>
      {node.startup_error && (
        <pre class="nomad-says">
          <span>The agent exits</span>
          {node.startup_error}
        </pre>
      )}
      <div class="actions">
        <Actions actions={node.actions} />
        <Source place={node.place} />
      </div>
      <Facts
        pairs={[
          ["Datacenter", node.datacenter],
          ["Pool", summary.pool],
          ["Class", node.class],
          ["CPU", use("cpu", "MHz")],
          ["Memory", use("memory", "MB")],
          ["Disk", use("disk", "MB")],
          ["Drivers", node.drivers.join(", ")],
          ["Networks", node.networks.join("\n")],
          ["Volumes", node.volumes.join("\n")],
          ["Devices", node.devices.join("\n")],
          ["ID", node.id],
        ]}
      />
      {allocations.length > 0 && <h3>Allocations</h3>}
      <div class="chips">
        {allocations.map((allocation) => (
          <Chip key={allocation.id} allocation={allocation} />
        ))}
        {more}
      </div>
      {(["meta", "attributes"] as const).map(
        (key) =>
          Object.keys(node[key]).length > 0 && (
            <section key={key}>
              <h3>{key === "meta" ? "Meta" : "Attributes"}</h3>
              <Facts isCode pairs={Object.entries(node[key])} />
            </section>
          ),
      )}
    </Frame>
  );
}

/** Steps are added at the end of the run, so earlier in it there are none to offer. */
function Actions({ actions }: { actions: Action[] }) {
  const act = ({ currentTarget }: Event, steps: string) => {
    // The button gives way to its opposite, and the focus would go with it.
    if (currentTarget instanceof Element) currentTarget.closest<HTMLElement>(".inspector")?.focus();
    if (steps === "") time.value = null;
    else void appendSteps([steps], `Added to steps.txt: \`${steps.split("\n")[0]}\``);
  };
  const offered = time.value === null ? actions : [{ label: "Go to the end of the run to act on it", steps: "" }];
  return offered.map(({ label, steps }) => (
    <button
      key={label}
      type="button"
      title={steps && `Adds to steps.txt:\n${steps}`}
      disabled={phase.value === "running"}
      onClick={(event) => act(event, steps)}
    >
      {label}
    </button>
  ));
}

function Allocation({ id }: { id: string }) {
  const { value: allocation, error } = useView("allocation", id);
  if (!allocation) {
    const absence = error ?? (allocation === null && "This allocation does not exist at this point of the run.");
    return <Frame title="Allocation">{absence && <Empty>{absence}</Empty>}</Frame>;
  }
  const { summary, node, replacement } = allocation;
  const replacementLink = replacement && (
    <button type="button" class="link" onClick={() => (inspected.value = { allocation: replacement.id })}>
      on {replacement.node}
    </button>
  );
  const nodeLink = (
    <button type="button" class="link" onClick={() => (inspected.value = { node })}>
      {node}
    </button>
  );
  return (
    <Frame title={summary.name} state={allocState(summary)}>
      <Facts
        pairs={[
          ["Node", nodeLink],
          ["Version", `${summary.version}${summary.canary ? ", a canary" : ""}`],
          ["Status", `${summary.status}; desired: ${summary.desired}`],
          ["Reason", allocation.description],
          ["Replaced", replacementLink],
          ["Health", allocation.health_reason],
          ["Size", `${number(summary.cpu)} MHz, ${number(summary.memory)} MB`],
          ["Ports", allocation.ports.join("\n")],
          ["ID", summary.id],
        ]}
      />
      <h3>Tasks</h3>
      {allocation.tasks.map((task) => (
        <Task key={task.name} task={task} allocation={id} />
      ))}
      {allocation.services.length > 0 && <h3>Services</h3>}
      {allocation.services.map((service, index) => (
        <Service key={index} service={service} />
      ))}
    </Frame>
  );
}

function Task({ task, allocation }: { task: TaskDetail; allocation: string }) {
  const tone = task.failed ? "error" : task.state === "running" ? "ok" : task.state === "dead" ? "note" : "waiting";
  const size = `${number(task.cpu)} MHz · ${number(task.memory)} MB`;
  const about = [task.lifecycle, task.driver, size, task.restarts > 0 && count(task.restarts, "restart")];
  return (
    <section class="boxed">
      <h4>
        {task.name} <Badge tone={tone}>{task.failed ? "failed" : task.state}</Badge>
      </h4>
      <p class="faint">{about.filter(Boolean).join(" · ")}</p>
      <ol class="events">
        {task.events.map((event, index) => (
          <li key={index}>
            <Moment mark={event} allocation={allocation} />
            <span>
              <b>{event.kind}</b> {event.text}
            </span>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Service({ service }: { service: ServiceDetail }) {
  const tags = (list: string[], inUse: boolean) => list.length > 0 && list.join(", ") + (inUse ? " (in use)" : "");
  return (
    <section class="boxed">
      <h4>
        {service.name} <span class="faint">{service.provider}</span>
      </h4>
      <Facts
        pairs={[
          ["tags", tags(service.tags, !service.uses_canary_tags && service.canary_tags.length > 0)],
          ["canary_tags", tags(service.canary_tags, service.uses_canary_tags)],
        ]}
      />
    </section>
  );
}
