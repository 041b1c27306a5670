// The founding bug reports as their authors wrote them, in the page and in the CLI alike. The texts are other
// people's, so they are not in this repository: SANDTABLE_REPORTS names their folder.

import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Report } from "sandtable";
import { expect, type Site, test } from "./site";

const folder = process.env.SANDTABLE_REPORTS ?? "";
test.skip(folder === "", "SANDTABLE_REPORTS is not set");

function excerpt(report: string, pattern: RegExp, nth = 0): string {
  const text = readFileSync(join(folder, `${report}.txt`), "utf8");
  const found = [...text.matchAll(new RegExp(pattern, "gms"))][nth]?.[0];
  if (!found) throw new Error(`${report} has no ${pattern}`);
  return `${found}\n`;
}

/** Pastes the texts, picks the release, and gives the CLI's report on the same files, once the two agree. */
async function play(site: Site, release: string, files: Record<string, string>): Promise<Report> {
  const scenario = test.info().outputPath(release);
  mkdirSync(scenario, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(scenario, name), text);
  const words = ["run", ...Object.keys(files), "--json", "--nomad-version", release];
  const run = spawnSync(process.env.SANDTABLE_BIN ?? "sandtable", words, { cwd: scenario, encoding: "utf8" });
  const report = JSON.parse(run.stdout) as Report;

  await site.openWith(...Object.values(files));
  await site.pickRelease(release);
  await expect(site.verdict.getByRole("status")).toHaveText(report.verdict.text.replaceAll("`", ""));
  return report;
}

const said = (report: Report) => report.findings.map((finding) => finding.message).join("\n");
const end = (report: Report) => report.snapshots.at(-1);
const running = (report: Report) => end(report)?.allocations.filter((each) => each.ClientStatus === "running") ?? [];
const health = (report: Report) => running(report).map((each) => each.DeploymentStatus?.Healthy);
const deployments = (report: Report) =>
  end(report)
    ?.deployments.toSorted((a, b) => a.JobVersion - b.JobVersion)
    .map((each) => each.Status);

test("the static port", async ({ site }) => {
  const from = (pattern: RegExp) => excerpt("static-port-two-addresses", pattern);
  const files = {
    "test-network.nomad.hcl": from(/^job .*?^}/),
    "client.hcl": from(/^ {2}host_network.*?}/),
    "ip-addr.txt": from(/^4: eth2.*preferred_lft forever/),
  };
  const affected = await play(site, "1.8.0", files);
  expect(running(affected)).toHaveLength(1);
  expect(said(affected)).toContain("reserved port collision scylla=7000");
  expect(said(affected)).toContain("1.8.3");
  const ports = running(await play(site, "1.11.3", files)).flatMap((each) => each.AllocatedResources.Shared.Ports);
  expect(ports.map((port) => `${port.HostIP}:${port.Value}`).sort()).toEqual(["10.0.1.249:7000", "10.0.1.250:7000"]);
});

test("the static port, as the whole text of its report", async ({ site }) => {
  await site.openWith(readFileSync(join(folder, "static-port-two-addresses.txt"), "utf8"));
  await site.pickRelease("1.8.0");
  await expect(site.findings).toContainText("reserved port collision scylla=7000");
});

test("the poststart hook", async ({ site }) => {
  const files = { "nginx.nomad.hcl": excerpt("poststart-health", /^job "nginx".*?^}/) };
  const affected = await play(site, "1.0.3", files);
  expect([health(affected), deployments(affected)]).toEqual([[false], ["failed"]]);
  expect(deployments(await play(site, "1.2.7", files))).toEqual(["successful"]);
});

test("the poststart hook, scaled up", async ({ site }) => {
  const first = excerpt("poststart-health", /^job "foobar".*?^}/);
  const files = { "foobar.nomad.hcl": first, "foobar-2.nomad.hcl": first.replace("count = 1", "count = 2") };
  const affected = await play(site, "1.2.4", files);
  expect([health(affected).sort(), deployments(affected)?.[0]]).toEqual([[false, true], "successful"]);
  expect(health(await play(site, "1.11.3", files))).toEqual([true, true]);
});

test("the sticky volume", async ({ site }) => {
  const longer = await play(site, "1.11.3", { "minio.nomad.hcl": excerpt("sticky-volume", /^locals.*?^job .*?^}/) });
  expect(deployments(longer)).toEqual(["successful"]);

  const create = "nomad volume create data.volume.hcl\n";
  const files = {
    "minio.nomad.hcl": excerpt("sticky-volume", /^job "minio".*?^}/, 1),
    "data.volume.hcl": excerpt("sticky-volume", /^namespace = .*?^}/).replace(/^node_id.*\n/m, ""),
    "cluster.hcl": 'machine "old" { count = 3 }\nmachine "new" { started = false }\n',
    "steps.txt": `${create.repeat(3)}nomad job run minio.nomad.hcl\nnomad node drain -enable -yes old-3\nstart new\n${create}`,
  };
  const then = (steps: string) => ({ ...files, "steps.txt": `${files["steps.txt"]}${steps}\nsleep 30s\n` });
  const evaluate = "nomad job eval -detach minio";
  const affected = await play(site, "1.10.4", then(evaluate));
  expect(said(affected)).toContain("missing compatible host volumes");
  expect(said(affected)).toMatch(/claim/);
  const cured = await play(site, "1.11.3", then(`nomad volume claim delete -y @claim:minio:old-3\n${evaluate}`));
  expect(running(cured)).toHaveLength(3);
});

test("the slow metadata service", async ({ site }) => {
  const networks = excerpt("cloud-fingerprint", /^ {2}host_network "overlay".*?"ens3"\n {2}}/);
  const cluster = 'machine "edge" {\n  config = "client.hcl"\n  cloud "openstack" { metadata_latency = "400ms" }\n}\n';
  const files = { "client.hcl": networks, "cluster.hcl": cluster };
  const affected = await play(site, "1.9.7", files);
  expect(end(affected)?.nodes).toEqual([]);
  for (const words of ["context deadline exceeded", "host_network", "denylist"])
    expect(said(affected)).toContain(words);
  expect(end(await play(site, "1.8.3", files))?.nodes).toHaveLength(1);
  const denylist = excerpt("cloud-fingerprint", /^ {2}options = .*?}/);
  expect(end(await play(site, "1.9.7", { ...files, "client.hcl": networks + denylist }))?.nodes).toHaveLength(1);
});
