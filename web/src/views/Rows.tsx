import type { ComponentChildren } from "preact";
import { Prose, Table, usePage } from "../parts";

/** A table whose first column names each row. */
export function Rows({ heads, rows }: { heads: string[]; rows: ComponentChildren[][] }) {
  const [shown, more] = usePage(rows, 50);
  if (rows.length === 0) return null;
  return (
    <>
      <Table label={heads.join(", ")} heads={heads}>
        {shown.map(([name, ...cells], row) => (
          <tr key={row}>
            <th scope="row">{name}</th>
            {cells.map((cell, column) => (
              <td key={column}>{typeof cell === "string" ? <Prose text={cell} /> : cell}</td>
            ))}
          </tr>
        ))}
      </Table>
      {more}
    </>
  );
}
