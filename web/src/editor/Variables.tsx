import { quote } from "sandtable/editor";
import { outcome } from "../run/outcome";
import { workspace, writeAttribute } from "../state/workspace";

/** The values travel with the scenario in this var file, which wins over its others. */
const INPUTS = "inputs.vars.hcl";

/** An input for each job variable that has no default. */
export function Variables() {
  const names = new Set(outcome.value?.variables.flatMap((each) => (each.has_default ? [] : [each.name])));
  const lines = workspace.value.files.find((file) => file.name === INPUTS)?.text.split("\n") ?? [];
  const written = (name: string) => {
    const line = lines.find((each) => each.split("=")[0]?.trim() === name) ?? "";
    return line.slice(line.indexOf("=") + 1).trim();
  };
  if (names.size === 0) return null;
  return (
    <fieldset class="variables">
      <legend>Variables without a default</legend>
      {[...names].map((name) => (
        <label key={name}>
          <code>var.{name}</code>
          <input
            key={written(name)}
            defaultValue={written(name).replace(/^"([^"\\$%]+)"$/, "$1")}
            placeholder="a value, then Enter"
            spellcheck={false}
            onChange={({ currentTarget: { value } }) => writeAttribute(INPUTS, name, expression(value))}
          />
        </label>
      ))}
    </fieldset>
  );
}

/** As with `-var`, plain text is a string, which Nomad converts to the variable's type. An empty field sets nothing. */
function expression(value: string): string | null {
  if (value === "") return null;
  return /^\s*["[{]/.test(value) ? value : quote(value);
}
