import type { Finding } from "sandtable";
import { Icon, Prose, type Tone } from "../parts";
import { clearTyped, crash, findings, outcome, phase, typed } from "../run/outcome";
import { describe } from "../state/examples";
import { dialog } from "../state/ui";
import { files, workspace } from "../state/workspace";

/** The one line that answers the question. */
export function Verdict() {
  const [tone, text] = wording();
  const fix = findings.value.find(isOfVerdict)?.fixes[0];
  const { title, blurb } = describe(workspace.value.comment);
  return (
    <section class={`verdict tone-${tone} is-${phase.value}`} aria-label="Verdict" data-phase={phase.value}>
      <div class="verdict-line">
        <span class="verdict-icon">
          <Icon name={tone} label={tone} />
        </span>
        <p role="status">
          <Prose text={text} />
        </p>
        {crash.value ? (
          <button type="button" onClick={clearTyped}>
            {typed.value.length > 0 ? "Run again without the console's steps" : "Run again"}
          </button>
        ) : (
          fix && (
            <button
              type="button"
              class="primary"
              title={fix.title}
              disabled={phase.value === "running"}
              onClick={() => (dialog.value = { fix })}
            >
              Fix
            </button>
          )
        )}
      </div>
      {title && (
        <p class="blurb">
          <strong>{title.replace(/(?<![.?!])$/, ".")}</strong> <Prose text={blurb} />
        </p>
      )}
    </section>
  );
}

/** The verdict tells of the first of the gravest findings. Where files cannot be read, there is nothing to fix yet. */
function isOfVerdict({ severity }: Finding): boolean {
  return severity === outcome.value?.verdict.status;
}

function wording(): [Tone, string] {
  if (crash.value) return ["error", `The simulator crashed: ${crash.value}. Your files are untouched.`];
  if (Object.keys(files.value).length === 0) return ["note", "Paste a jobspec, and a client config if you have one."];
  if (!outcome.value) return ["waiting", "Running…"];
  const { status, text } = outcome.value.verdict;
  return [status === "unreadable" ? "error" : status, text];
}
