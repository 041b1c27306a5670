import { dialog } from "../state/ui";

export function Welcome() {
  return (
    <section class="welcome" aria-label="Getting started">
      <h2>Bring the files you have</h2>
      <dl>
        <dt>A jobspec</dt>
        <dd>Enough on its own. Machines are made to suit it, and every assumption is listed.</dd>
        <dt>A client config</dt>
        <dd>Whole, or just a host_network block. Each config becomes a machine.</dd>
        <dt>The output of ip addr</dt>
        <dd>It gives that machine its interfaces.</dd>
        <dt>A folder</dt>
        <dd>Your repository, or what sandtable import wrote about a live cluster.</dd>
      </dl>
      <p>Paste them one after another, or drop them anywhere on the page. Nothing leaves your browser.</p>
      <button type="button" onClick={() => (dialog.value = "gallery")}>
        Browse the examples
      </button>
    </section>
  );
}
