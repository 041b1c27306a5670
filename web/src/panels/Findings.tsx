import type { Finding } from "sandtable";
import { Icon, Prose, Scroller, Source, usePage } from "../parts";
import { crash, engine, findings, goTo, outcome, phase } from "../run/outcome";
import { attempt } from "../state/notices";
import { dialog, explain, show } from "../state/ui";
import { files, write } from "../state/workspace";
import { count } from "../words";
import { pickRelease } from "./Header";

const IN_DEPLOYMENTS = ["unhealthy", "deployment-failed", "deployment-waiting"];

export function Findings() {
  const all = findings.value;
  const [problems, moreProblems] = usePage(
    all.filter((finding) => finding.severity !== "note"),
    20,
  );
  const allNotes = all.filter((finding) => finding.severity === "note");
  const [notes, moreNotes] = usePage(allNotes, 20);
  if (all.length === 0 || crash.value || Object.keys(files.value).length === 0) return null;
  const assumed = allNotes.filter((note) => note.code === "assumption").length;
  const others = allNotes.length - assumed;
  const summary = [assumed > 0 && count(assumed, "assumption"), others > 0 && count(others, "note")];
  return (
    <Scroller label="Findings" kind="findings">
      {problems.map((finding, index) => (
        <details key={`${index} ${finding.code}`} class="finding" open={index === 0}>
          <summary>
            <Icon name={finding.severity} label={finding.severity} />
            <span class="finding-title">
              {index === 0 && isVerdict(finding) ? "The cause" : <Prose text={finding.title} />}
            </span>
            <Icon name="down" />
          </summary>
          <Body finding={finding} />
        </details>
      ))}
      {moreProblems}
      {notes.length > 0 && (
        <div class="notes">
          <details class="finding">
            <summary>
              <Icon name="note" />
              <span class="finding-title">{summary.filter(Boolean).join(" and ")}</span>
              <Icon name="down" />
            </summary>
            {notes.map((note) => (
              <Body key={note.message} finding={note} hasTitle />
            ))}
            {moreNotes}
          </details>
          {outcome.value?.hasAssumptions && (
            <button type="button" class="link" disabled={phase.value === "running"} onClick={writeAssumptions}>
              Write out as cluster.hcl
            </button>
          )}
        </div>
      )}
    </Scroller>
  );
}

/** The verdict, just above, is usually the first finding's title. */
function isVerdict(finding: Finding): boolean {
  return outcome.value?.verdict.text.startsWith(finding.title) ?? false;
}

/** A problem that has passed can be seen only at its own moment. */
function lookAt({ time_ms }: Finding, openView: () => void): void {
  goTo(time_ms ?? Number.POSITIVE_INFINITY);
  openView();
}

function writeAssumptions(): Promise<void> {
  return attempt("The assumptions could not be written out", async () => {
    const written = await engine().call("writtenAssumptions");
    if (written) write(written, "The assumptions are now in cluster.hcl.");
  });
}

function Body({ finding, hasTitle }: { finding: Finding; hasTitle?: boolean }) {
  const { group, try_version: release, fixes, file, line } = finding;
  const place = finding.place ?? (file && line ? { file, line, column: 1, end_line: line, end_column: 1 } : null);
  const offersRelease = release && !fixes.some((fix) => fix.nomad_version === release);
  return (
    <div class="finding-body">
      {hasTitle && (
        <p class="note-title">
          <Prose text={finding.title} />
        </p>
      )}
      {finding.details.map((detail) => (
        <p key={detail}>
          <Prose text={detail} />
        </p>
      ))}
      <div class="fixes">
        {fixes.map((fix) => (
          <button
            key={fix.title}
            type="button"
            class="fix"
            aria-haspopup="dialog"
            disabled={phase.value === "running"}
            onClick={() => (dialog.value = { fix })}
          >
            <b>Fix</b>{" "}
            <span>
              <Prose text={fix.title} />
            </span>
          </button>
        ))}
      </div>
      {finding.nomad && (
        <pre class="nomad-says">
          <span>Nomad says</span>
          {finding.nomad}
        </pre>
      )}
      <div class="actions">
        {offersRelease && (
          <button type="button" onClick={() => pickRelease(release)}>
            Try {release}
          </button>
        )}
        {group && !hasTitle && !IN_DEPLOYMENTS.includes(finding.code) && (
          <button type="button" class="link" onClick={() => lookAt(finding, () => explain(group))}>
            Node by node
          </button>
        )}
        {IN_DEPLOYMENTS.includes(finding.code) && (
          <button type="button" class="link" onClick={() => lookAt(finding, () => show("Deployments"))}>
            Timeline
          </button>
        )}
        <Source place={place} />
        {phase.value === "fixing" && !hasTitle && <span class="faint late">Trying fixes…</span>}
      </div>
    </div>
  );
}
