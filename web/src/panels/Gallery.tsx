import { useState } from "preact/hooks";
import { closeDialog, Dialog, Icon, Prose, usePage } from "../parts";
import { go } from "../state/address";
import { allDrafts, type Draft, deleteDraft } from "../state/drafts";
import { describe, exampleOf, examples } from "../state/examples";

const MOST_NAMES = 5;
const SHELVES: [heading: string, holds: RegExp][] = [
  ["Bugs that operators reported", /^report-/],
  ["Lessons", /^(?!report-)/],
];

function visit(fragment: string): void {
  closeDialog();
  go(fragment);
}

export function Gallery() {
  const [drafts, setDrafts] = useState(allDrafts);
  const [shown, more] = usePage(drafts, 6);
  const startFirst = examples.toSorted((a, b) => Number(b.id === "start") - Number(a.id === "start"));
  const discard = (draft: Draft) => {
    if (!confirm(`Delete “${titleOf(draft)}” from this browser?`)) return;
    deleteDraft(draft.id);
    setDrafts(allDrafts());
  };
  return (
    <Dialog title="Examples" wide>
      {drafts.length > 0 && (
        <section>
          <h3>Your work, saved in this browser</h3>
          <ul class="drafts">
            {shown.map((draft) => (
              <li key={draft.id}>
                <button type="button" class="link" onClick={() => visit(`#saved=${draft.id}`)}>
                  {titleOf(draft)}
                </button>
                <span class="faint">{new Date(draft.savedAt).toLocaleString()}</span>
                <button type="button" class="quiet" onClick={() => discard(draft)}>
                  <Icon name="error" label={`Delete ${titleOf(draft)}`} />
                </button>
              </li>
            ))}
          </ul>
          {more}
        </section>
      )}
      {SHELVES.map(([heading, holds]) => (
        <section key={heading}>
          <h3>{heading}</h3>
          <div class="shelf">
            {startFirst
              .filter(({ id }) => holds.test(id))
              .map(({ id, title, blurb }) => (
                <button key={id} type="button" class="example" onClick={() => visit(`#example=${id}`)}>
                  <strong>{title}</strong>
                  <span>
                    <Prose text={blurb} />
                  </span>
                </button>
              ))}
          </div>
        </section>
      ))}
      <p class="faint">sandtable is an independent project. It is not made or endorsed by HashiCorp.</p>
    </Dialog>
  );
}

function titleOf({ comment, files }: Draft): string {
  const { title } = describe(comment);
  if (title) return exampleOf(comment) ? `${title}, edited` : title;
  const names = files.slice(0, MOST_NAMES).map((file) => file.name);
  return names.join(", ") + (files.length > MOST_NAMES ? ` and ${files.length - MOST_NAMES} more` : "");
}
