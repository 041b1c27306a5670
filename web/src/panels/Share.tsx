import { useEffect, useMemo, useState } from "preact/hooks";
import { writeBundle } from "sandtable/editor";
import { closeDialog, Dialog, Icon } from "../parts";
import { engine, keptLines } from "../run/outcome";
import { withoutFragment } from "../state/address";
import { pack } from "../state/link";
import { findSecrets, type Suspect } from "../state/secrets";
import { files, reveal, workspace } from "../state/workspace";
import { count, messageOf } from "../words";

/** Chat programs and trackers cut links at about this length. */
const LONG_LINK = 8000;

export function Share() {
  const suspects = useMemo(() => findSecrets(files.peek()), []);
  const [isCleared, setCleared] = useState(suspects.length === 0);
  return (
    <Dialog title="Share this scenario">
      {isCleared ? <Ways /> : <Warning suspects={suspects} onClear={() => setCleared(true)} />}
    </Dialog>
  );
}

function Warning({ suspects, onClear }: { suspects: Suspect[]; onClear: () => void }) {
  const show = ({ file, line }: Suspect) => {
    closeDialog();
    reveal({ file, line, column: 1, end_line: line, end_column: Number.MAX_SAFE_INTEGER });
  };
  return (
    <>
      <p class="callout tone-warning" role="alert">
        <Icon name="warning" />
        {count(suspects.length, "line looks", "lines look")} like a secret. Whoever gets the scenario can read every
        file.
      </p>
      <ul class="plain">
        {suspects.slice(0, 20).map((suspect) => (
          <li key={`${suspect.file}:${suspect.line}`}>
            <button type="button" class="link source" onClick={() => show(suspect)}>
              {suspect.file}:{suspect.line}
            </button>{" "}
            {suspect.what}
          </li>
        ))}
      </ul>
      <div class="actions end">
        <button type="button" onClick={onClear}>
          Share anyway
        </button>
        <button type="button" class="primary" onClick={closeDialog}>
          Keep editing
        </button>
      </div>
    </>
  );
}

function Ways() {
  const [link, setLink] = useState("");
  const [said, say] = useState("");
  const [fallback, setFallback] = useState("");
  useEffect(() => {
    Promise.resolve()
      .then(() => pack(bundle()))
      .then((fragment) => setLink(withoutFragment() + fragment))
      .catch((error) => say(`No link could be made: ${messageOf(error)}`));
  }, []);
  const copy = async (what: string, text: string) => {
    try {
      await navigator.clipboard.writeText(text);
      say(`Copied the ${what}.`);
    } catch {
      setFallback(text);
      say(`The browser would not copy the ${what}. Here it is to copy by hand.`);
    }
  };
  return (
    <>
      <p>The link holds the files themselves. They are not uploaded anywhere.</p>
      <div class="field-row">
        <input readOnly aria-label="Share link" value={link} onFocus={(event) => event.currentTarget.select()} />
        <button type="button" class="primary" disabled={!link} onClick={() => copy("link", link)}>
          Copy link
        </button>
      </div>
      {link.length > LONG_LINK && (
        <p class="faint">This link is long, and some programs will cut it. The file is safer.</p>
      )}
      {keptLines.value.length > 0 && (
        <p class="faint">Steps typed at the console are left out until you add them to steps.txt.</p>
      )}
      <div class="actions">
        <button type="button" disabled={!link} onClick={async () => copy("Markdown", await markdown(link))}>
          Copy as Markdown
        </button>
        <button type="button" onClick={download}>
          Download .txtar
        </button>
        <span role="status">{said}</span>
      </div>
      {fallback && <textarea readOnly aria-label="Text to copy" rows={8} value={fallback} />}
    </>
  );
}

function bundle(): string {
  return writeBundle({ comment: workspace.peek().comment, files: files.peek() });
}

async function markdown(link: string): Promise<string> {
  const summary = await engine()
    .call("markdown")
    .catch(() => "");
  const text = bundle();
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  const files = `<details><summary>The files, for <code>sandtable run</code></summary>\n\n${fence}\n${text}${fence}\n\n</details>`;
  return `${[summary.trim(), `[Open in sandtable](${link})`, files].filter(Boolean).join("\n\n")}\n`;
}

export function download(): void {
  const href = URL.createObjectURL(new Blob([bundle()], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: "scenario.txtar" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
