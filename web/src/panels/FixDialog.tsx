import type { Fix } from "sandtable";
import { closeDialog, Dialog, Prose, Scroller } from "../parts";
import { write } from "../state/workspace";

export function FixDialog({ fix }: { fix: Fix }) {
  const apply = () => {
    write(fix.files, `Applied: ${fix.title}.`);
    closeDialog();
  };
  return (
    <Dialog title={fix.title}>
      <p>The scenario was run again with this change. The problem went, and no new one came.</p>
      {fix.gives_up && (
        <p>
          <strong>The cost:</strong> <Prose text={fix.gives_up} />
        </p>
      )}
      <Scroller label="The change" kind="diff">
        <pre>{lines(fix.diff)}</pre>
      </Scroller>
      <div class="actions end">
        <button type="button" onClick={closeDialog}>
          Cancel
        </button>
        <button type="button" class="primary" autofocus onClick={apply}>
          Apply
        </button>
      </div>
    </Dialog>
  );
}

function lines(diff: string) {
  const all = diff.trimEnd().split("\n");
  return all.map((line, index) => {
    if (line.startsWith("--- ") && all[index + 1]?.startsWith("+++ ")) return null;
    if (line.startsWith("+++ ") && all[index - 1]?.startsWith("--- ")) {
      return <b key={index}>{line.replace(/^\+\+\+ (b\/)?/, "")}</b>;
    }
    const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : line.startsWith("@@") ? "i" : "span";
    return <Line key={index}>{line || " "}</Line>;
  });
}
