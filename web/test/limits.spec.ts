// Input past a limit gets a short refusal that names the limit, in 2 GB of memory, and the page goes on working.

import { deflateSync } from "node:zlib";
import { capMemory } from "./cap";
import { expect, job, type Site, test } from "./site";

const link = (bundle: string | Buffer) => `#v1=${deflateSync(bundle).toString("base64url")}`;
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");
const withLocals = (locals: string) =>
  `-- web.nomad.hcl --\nlocals {\n${locals}\n}\n${job("web", "meta { a = length(local.last) }")}`;
const doubling = lines(40, (n) => `s${n + 1} = "\${local.s${n}}\${local.s${n}}"`);

const PAST_A_LIMIT: Record<string, [bundle: string, refusal: RegExp]> = {
  "deep nesting": [withLocals(`last = ${"[".repeat(100_000)}${"]".repeat(100_000)}`), /limit on nesting is 64/],
  "a long chain": [withLocals(`last = 1${" + 1".repeat(100_000)}`), /limit on a chain.* 128/],
  "a wide object": [withLocals(`last = {\n${lines(50_000, (n) => `k${n} = 1`)}\n}`), /limit on keys.* 5,000/],
  "strings that double": [withLocals(`s0 = "ab"\n${doubling}\nlast = local.s40`), /limit.* 64 MiB/],
  setproduct: [withLocals("r = range(1000)\nlast = setproduct(local.r, local.r, local.r)"), /limit.* 1,000,000/],
  "a cycle among locals": [withLocals("first = local.last\nlast = local.first"), /depends on itself/],
  "a deep agent config": [`-- client.hcl --\nclient {\n${"meta {\n".repeat(100_000)}`, /limit on nesting is 64/],
  "a large file": [`-- web.nomad.hcl --\n${job("web")}${"\n".repeat(20 * 2 ** 20)}`, /limit on one file is 4 MiB/],
  "four billion machines": ['-- cluster.hcl --\nmachine "m" { count = 4000000000 }', /limit.* 10,000\b/],
  "four billion allocations": [`-- web.nomad.hcl --\n${job("web", "count = 4000000000")}`, /limit|max_count/],
  "a crash loop for three centuries": [
    `-- web.nomad.hcl --\n${job("web", 'restart { mode = "delay" }')}
-- cluster.hcl --\nworkload "*" {\n run_for = "1s"\n exit_code = 1\n}
-- steps.txt --\nnomad job run -detach web.nomad.hcl\nsleep 2562047h`,
    /(limit|budget).* events/,
  ],
};

test.beforeEach(async ({ site, browser, page }) => {
  await site.openWith(job("web"));
  await capMemory(browser, page);
});

async function expectAlive(site: Site): Promise<void> {
  await site.button("New").click();
  await site.replace(job("after"));
  await site.expectVerdict("ok");
}

for (const [name, [bundle, refusal]] of Object.entries(PAST_A_LIMIT)) {
  test(`refused: ${name}`, async ({ site, page }) => {
    await site.follow(link(bundle));
    await site.expectVerdict("error");
    const said = await page.locator(".verdict, .findings").allInnerTexts();
    expect(said.join("\n")).toMatch(refusal);
    expect(said.join("\n").length).toBeLessThan(3000);
    await expectAlive(site);
  });
}

test("a link is refused if it unpacks to too much, or to too many files", async ({ site, page }) => {
  for (const [bundle, refusal] of [
    [Buffer.alloc(2 ** 28), "limit of 64 MiB"],
    [lines(200_000, (n) => `-- ${n % 10} --`), "2,000 files"],
    [`-- ${"n".repeat(2 ** 24)} --\n`, "1,000 letters"],
  ] as const) {
    await site.follow(link(bundle));
    await expect(page.getByRole("alert")).toContainText(refusal);
    await site.expectVerdict("ok");
  }
});

test("a paste that is too large gets a tab of its own, and the open file stays", async ({ site, page }) => {
  await site.replace(`${job("big")}${"# padding\n".repeat(1_000_000)}`);
  await expect(site.verdict).toContainText("4 MiB");
  await expect(page.getByRole("tabpanel", { name: "big.nomad.hcl" })).toContainText("too much to show");
  await site.button("Remove").click();
  await expect(site.editor).toContainText('job "web"');
  await site.expectVerdict("ok");
});
