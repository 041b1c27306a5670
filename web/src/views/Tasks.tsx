import { useState } from "preact/hooks";
import { Empty, Prose, Scroller, Table } from "../parts";
import { useView } from "../run/useView";
import { Dependencies } from "./Dependencies";

/** What the groups read, and what one task is started with. */
export function Tasks() {
  const { value, error } = useView("dependencies");
  const [picked, setPicked] = useState("");
  if (error) return <Empty>{error}</Empty>;
  if (!value) return null;
  const chosen = value.tasks.includes(picked) ? picked : value.tasks[0];
  if (chosen === undefined) return <Empty>No task has been placed.</Empty>;
  return (
    <div class="stack tasks">
      {value.needs.length > 0 && <Dependencies needs={value.needs} />}
      <label class="picker">
        Task
        <select aria-label="Task to show" value={chosen} onChange={(event) => setPicked(event.currentTarget.value)}>
          {value.tasks.map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <Contents key={chosen} name={chosen} />
    </div>
  );
}

function Contents({ name }: { name: string }) {
  const { value: task, error } = useView("task", name);
  if (error) return <Empty>{error}</Empty>;
  if (!task) return null;
  return (
    <>
      <p class="lead">
        {task.allocation} on {task.node}
      </p>
      {task.files.map((file, index) => (
        <Text key={index} title={file.destination} text={file.text} remark={file.remark} />
      ))}
      <Text title="Driver config" text={JSON.stringify(task.config, null, 2)} remark={null} />
      <Table label="Environment" heads={["Variable", "Value"]}>
        {Object.entries(task.environment).map(([variable, text]) => (
          <tr key={variable}>
            <th scope="row">{variable}</th>
            <td>
              <code>{text}</code>
            </td>
          </tr>
        ))}
      </Table>
    </>
  );
}

function Text({ title, text, remark }: { title: string; text: string | null; remark: string | null }) {
  return (
    <figure>
      <figcaption>{title}</figcaption>
      {remark !== null && (
        <p class="faint">
          <Prose text={remark} />
        </p>
      )}
      {text !== null && (
        <Scroller label={title} kind="rendered">
          <pre>{text}</pre>
        </Scroller>
      )}
    </figure>
  );
}
