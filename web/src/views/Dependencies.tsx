import type { Dependency } from "sandtable";
import { Badge, type Tone, usePage } from "../parts";

const ROW = 52;
const STANDINGS: Record<Dependency["standing"], [Tone, string]> = {
  present: ["ok", "there"],
  assumed: ["note", "assumed"],
  absent: ["warning", "read as empty"],
  awaited: ["error", "waited for"],
};

/** A line from each group to each thing that its templates read. */
export function Dependencies({ needs: all }: { needs: Dependency[] }) {
  const [needs, more] = usePage(all, 40);
  const groups = [...new Set(needs.flatMap((need) => need.readers))].toSorted();
  const height = Math.max(groups.length, needs.length) * ROW;
  const middle = (row: number) => (row + 0.5) * ROW;
  return (
    <figure aria-label="Which group waits for what">
      <div class="dependencies" style={{ "--row": `${ROW}px` }}>
        <ul aria-label="Groups">
          {groups.map((group) => (
            <li key={group}>
              <b>{group}</b>
            </li>
          ))}
        </ul>
        <svg viewBox={`0 0 100 ${height}`} height={height} preserveAspectRatio="none" aria-hidden="true">
          {needs.flatMap((need, row) =>
            need.readers.map((group) => {
              const [from, to] = [middle(groups.indexOf(group)), middle(row)];
              const tone = `tone-${STANDINGS[need.standing][0]}`;
              return <path key={`${row} ${group}`} class={tone} d={`M0 ${from} C50 ${from} 50 ${to} 100 ${to}`} />;
            }),
          )}
        </svg>
        <ul aria-label="What they read">
          {needs.map((need) => (
            <Need key={`${need.kind} ${need.name}`} need={need} />
          ))}
        </ul>
      </div>
      {more}
    </figure>
  );
}

function Need({ need }: { need: Dependency }) {
  const [tone, word] = STANDINGS[need.standing];
  const source = need.providers.length > 0 ? ` of ${need.providers.join(", ")}` : "";
  const account = `${need.kind}${source}, read by ${need.readers.join(", ")}`;
  return (
    <li title={`${need.name}: ${account}`}>
      <span>
        <Badge tone={tone}>{word}</Badge> {need.is_in_cycle && <Badge tone="warning">cycle</Badge>}{" "}
        <code>{need.name}</code>
      </span>
      <small class="faint">{account}</small>
    </li>
  );
}
