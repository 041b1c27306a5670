// What a live cluster says of itself, as the start of a scenario. A simulated cluster stands in for the live one.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Cluster } from "sandtable";
import { expect, job, test } from "./site";

const files = {
  "cluster.hcl": 'machine "live" { count = 2 }',
  "web.nomad.hcl": job("web", 'count = 2\nnetwork {\nport "http" { static = 80 }\n}'),
};
const { label: _, ...live } = (await Cluster.open({ files })).snapshot();

test("an imported folder opens with its work running, and takes steps", async ({ site }) => {
  const folder = test.info().outputPath("prod");
  mkdirSync(folder, { recursive: true });
  // Padded past the limit on other files, and past what the editor shows or the browser stores.
  writeFileSync(join(folder, "state.json"), JSON.stringify({ format: 1, ...live }) + " ".repeat(12 * 2 ** 20));
  await site.open();
  await site.openFolder(folder);
  await expect(site.files).toHaveText(["state.json"]);
  await expect(site.view).toContainText("2 of 2 running");
  await site.button("live-1").click();
  await site.details.getByRole("button", { name: /drain/i }).click();
  await expect(site.verdict).toContainText("port 80 is taken");
});

test("the JSON of `nomad node status` and `nomad job inspect` can be pasted", async ({ site }) => {
  await site.openWith(...[...live.nodes, { Job: live.jobs[0] }].map((each) => JSON.stringify(each, null, 4)));
  await expect(site.files).toHaveText(["state.json", "state-2.json", "job.nomad.json"]);
  await expect(site.view.locator(".card h3 button")).toHaveText(["live-1", "live-2"]);
  await expect(site.view).toContainText("2 of 2 running");
});
