import type { GridRow, HealthAccount } from "sandtable";
import { Badge, Empty, Icon, Prose, Scroller, Source, usePage } from "../parts";
import { useView } from "../run/useView";
import { explained, inspected } from "../state/ui";
import { count } from "../words";

const HEALTHY = ["ok", "healthy"] as const;
const UNHEALTHY = ["error", "unhealthy"] as const;
const UNDECIDED = ["waiting", "not decided yet"] as const;

/** Every node against every check, for the next allocation of a group. */
export function Why() {
  const groups = useView("picture").value?.groups;
  if (!groups) return null;
  const chosen = groups.find(({ name }) => name === explained.value) ?? groups.find((g) => g.unplaced > 0) ?? groups[0];
  if (!chosen) return <Empty>No job is registered, so there is nothing to place.</Empty>;
  return (
    <div class="stack">
      <label class="picker">
        Group
        <select
          aria-label="Group to explain"
          value={chosen.name}
          onChange={(event) => (explained.value = event.currentTarget.value)}
        >
          {groups.map(({ name, unplaced }) => (
            <option key={name} value={name}>
              {unplaced > 0 ? `${name} (${unplaced} not placed)` : name}
            </option>
          ))}
        </select>
      </label>
      <Grid key={chosen.name} group={chosen.name} />
    </div>
  );
}

function Grid({ group }: { group: string }) {
  const { value: grid, error } = useView("explain", group);
  const [rows, more] = usePage(grid?.rows ?? [], 100);
  if (error) return <Empty>{error}</Empty>;
  if (!grid) return null;
  // The checks that some node fails come first, so that the answer needs no scrolling.
  const columns = grid.checks
    .map((check, index) => ({ check, index, failing: grid.rows.filter((row) => row.failures[index]).length }))
    .sort((a, b) => Number(b.failing > 0) - Number(a.failing > 0));
  return (
    <>
      <p class="lead">
        <Prose text={grid.summary} />
      </p>
      <Scroller label="Nodes against checks" kind="table grid">
        <table>
          <thead>
            <tr>
              <th scope="col">Node</th>
              <th scope="col">Result</th>
              {columns.map(({ check, index, failing }) => (
                <th key={index} scope="col" class={failing > 0 ? "fails" : "passes"}>
                  <Source place={check.place}>{check.label}</Source>
                  {check.implied_by && <small>implied by {check.implied_by}</small>}
                  {failing > 0 && <small>{count(failing, "node fails", "nodes fail")}</small>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row.node}>
                <th scope="row">
                  <button type="button" class="link" onClick={() => (inspected.value = { node: row.node })}>
                    {row.node}
                  </button>
                  <small>{row.copies > 0 ? `${row.datacenter} · has ${row.copies}` : row.datacenter}</small>
                </th>
                <Outcome row={row} isPerNode={grid.is_per_node} />
                {columns.map(({ index }) => (
                  <Cell key={index} failure={row.failures[index]} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {more}
      {grid.nomad && (
        <pre class="nomad-says">
          <span>Nomad says</span>
          {grid.nomad}
        </pre>
      )}
      {grid.deployment && <Health account={grid.deployment} />}
    </>
  );
}

/** What decided each allocation's health, and where it is now. */
function Health({ account: { version, status, copies } }: { account: HealthAccount }) {
  const [shown, more] = usePage(copies, 10);
  if (copies.length === 0) return null;
  return (
    <>
      <p class="lead">
        Health in the deployment of version {version} ({status})
      </p>
      <ul class="events">
        {shown.map(({ name, node, healthy, reason, since }, index) => {
          const [tone, word] = healthy === null ? UNDECIDED : healthy ? HEALTHY : UNHEALTHY;
          return (
            <li key={index} class={`tone-${tone}`}>
              <Icon name={tone} />
              <span>
                <b>{name}</b> on {node}: <Prose text={[word, reason].filter(Boolean).join(" ")} />
                {since && <small class="since">{since}</small>}
              </span>
            </li>
          );
        })}
      </ul>
      {more}
    </>
  );
}

function Outcome({ row: { score, scores, failures, copies }, isPerNode }: { row: GridRow; isPerNode: boolean }) {
  const fits = !failures.some(Boolean);
  // A system job takes every node that fits, so no score decides anything.
  if (isPerNode) {
    return (
      <td class="outcome">
        <Badge tone={copies > 0 || fits ? "ok" : "error"}>{copies > 0 ? "runs here" : fits ? "fits" : "no"}</Badge>
      </td>
    );
  }
  return (
    <td class="outcome">
      <Badge tone={fits ? "ok" : "error"}>
        {fits ? `fits${score === null ? "" : `, score ${score.toFixed(3)}`}` : "no"}
      </Badge>
      {Object.entries(scores).map(
        ([name, part]) => part !== 0 && <small key={name}>{`${name} ${part?.toFixed(3)}`}</small>,
      )}
    </td>
  );
}

function Cell({ failure }: { failure: string | null | undefined }) {
  return failure ? (
    <td class="failure">
      <span>
        <Icon name="error" label="fails:" />
        <span>
          <Prose text={failure} />
        </span>
      </span>
    </td>
  ) : (
    <td class="pass">
      <Icon name="ok" label="passes" />
    </td>
  );
}
