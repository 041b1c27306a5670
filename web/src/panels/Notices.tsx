import { useEffect } from "preact/hooks";
import { Icon, Prose } from "../parts";
import { isUnsaved } from "../state/address";
import { notice } from "../state/notices";
import { download } from "./Share";

const SHOWN_MS = 10_000;

export function Notices() {
  const shown = notice.value;
  useEffect(() => {
    if (!shown || shown.stays) return;
    const timer = setTimeout(dismiss, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <aside class="notices" aria-label="Messages" aria-live="polite">
      {isUnsaved.value && (
        <div class="notice" role="alert">
          <Icon name="warning" />
          <span>Not saved: the browser's storage is full or switched off. Your text stays until this tab closes.</span>
          <button type="button" onClick={download}>
            Download
          </button>
        </div>
      )}
      {shown && (
        <div class="notice" role={shown.isProblem ? "alert" : undefined}>
          {shown.isProblem && <Icon name="warning" />}
          <span>
            <Prose text={shown.text} />
          </span>
          {shown.actions?.map(({ label, run }) => (
            <button key={label} type="button" onClick={run}>
              {label}
            </button>
          ))}
          <button type="button" class="quiet" onClick={dismiss}>
            <Icon name="error" label="Dismiss" />
          </button>
        </div>
      )}
    </aside>
  );
}

function dismiss(): void {
  notice.value = null;
}
