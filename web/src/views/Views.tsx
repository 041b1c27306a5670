import { Tabs } from "../parts";
import { crash, outcome } from "../run/outcome";
import { inspected, show, time, VIEWS, view } from "../state/ui";
import { before, files, pin } from "../state/workspace";
import { clock } from "../words";
import { Cluster } from "./Cluster";
import { Deployments } from "./Deployments";
import { Inspector } from "./Inspector";
import { Ports } from "./Ports";
import { Tasks } from "./Tasks";
import { Welcome } from "./Welcome";
import { WhatIf } from "./WhatIf";
import { Why } from "./Why";

const PANELS = { Cluster, Why, Tasks, Ports, Deployments };

export function Views() {
  if (Object.keys(files.value).length === 0) return <Welcome />;
  const isStale = crash.value !== null || outcome.value?.verdict.status === "unreadable";
  const Panel = view.value === "What if" ? null : PANELS[view.value];
  return (
    <section class="views" aria-label="Views">
      <div class="tab-row">
        <Tabs label="Views" panel="view" names={VIEWS} chosen={view.value} onChoose={show} />
        {isStale ? <span class="when">Waiting for files that run</span> : <When />}
        {!before.value && !isStale && (
          <button
            type="button"
            class="link pin"
            title="See each later edit as a change to a running cluster"
            onClick={pin}
          >
            Pin as before
          </button>
        )}
      </div>
      <div class="stage">
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: without focus, the arrow keys cannot scroll it. */}
        <div class="view" id="view" role="tabpanel" aria-label={view.value} tabIndex={0}>
          <div inert={isStale}>
            {Panel && <Panel />}
            {/* It stays mounted, so that a sweep goes on behind the other views. */}
            <div hidden={Panel !== null}>
              <WhatIf />
            </div>
          </div>
        </div>
        {inspected.value && !isStale && <Inspector subject={inspected.value} />}
      </div>
    </section>
  );
}

function When() {
  return time.value !== null && view.value !== "What if" ? <span class="when">at {clock(time.value)}</span> : null;
}
