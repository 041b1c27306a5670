import { useState } from "preact/hooks";
import { closeDialog, Dialog, Icon } from "../parts";
import { go } from "../state/address";
import { allDrafts, type Draft, deleteDraft } from "../state/drafts";
import { describe, examples } from "../state/examples";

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
  const startFirst = examples.toSorted((a, b) => Number(b.id === "start") - Number(a.id === "start"));
  const discard = (draft: Draft) => {
    if (!confirm(`Delete the saved copy of “${titleOf(draft)}”?`)) return;
    deleteDraft(draft.id);
    setDrafts(allDrafts());
  };
  return (
    <Dialog title="Examples" wide>
      {SHELVES.map(([heading, holds]) => (
        <section key={heading}>
          <h3>{heading}</h3>
          <div class="shelf">
            {startFirst
              .filter(({ id }) => holds.test(id))
              .map(({ id, title, blurb }) => (
                <button key={id} type="button" class="example" onClick={() => visit(`#example=${id}`)}>
                  <strong>{title}</strong>
                  <span>{blurb}</span>
                </button>
              ))}
          </div>
        </section>
      ))}
      {drafts.length > 0 && (
        <section>
          <h3>Your work, saved in this browser</h3>
          <ul class="drafts">
            {drafts.map((draft) => (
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
        </section>
      )}
      <p class="faint">sandtable is an independent project. It is not made or endorsed by HashiCorp.</p>
    </Dialog>
  );
}

function titleOf({ comment, files }: Draft): string {
  return describe(comment).title || files.map((file) => file.name).join(", ");
}
