// Pasted and dropped files: none is lost, doubled, or left out of the run.

import { expect, job, onDisk, test } from "./site";

const CLIENT = "client {\n  enabled = true\n}\n";
const TWO_MACHINES = 'machine "m" { count = 2 }\n';

test("Ctrl+V into an empty editor adds the file once", async ({ site }) => {
  await site.open("#new");
  await site.editor.click();
  await site.paste(job("web"));
  await expect(site.files).toHaveText(["web.nomad.hcl"]);
  await site.editor.press("ControlOrMeta+a");
  await site.editor.press("Delete");
  await site.paste(job("web", "count = 2"));
  await expect(site.files).toHaveText(["web.nomad.hcl"]);
  await expect(site.view).toContainText("2 of 2 running");
});

for (const address of ["", "#example=lesson-spread"]) {
  test(`a job pasted over an edited example gets a scenario of its own: ${address}`, async ({ site }) => {
    await site.open(address);
    await site.append("# touched");
    await site.reload();
    await site.replace(job("mine"));
    await expect(site.files).toHaveText(["mine.nomad.hcl"]);
    await expect(site.verdict.locator(".blurb")).toBeHidden();
    await site.button("Add to the example instead").click();
    await expect(site.tab("cluster.hcl")).toBeVisible();
    expect(await site.bundle()).toMatch(/# touched.*job "mine"/s);
  });
}

test("a job that joins an edited example, or has its job's name, comes with a choice", async ({ site }) => {
  for (const paste of [() => site.pasteOnPage(job("mine")), () => site.replace(job("shop"))]) {
    await site.open("#example=start");
    await site.append("# touched");
    await paste();
    await site.button("Start a scenario of its own").click();
    await expect(site.files).toHaveCount(1);
    await expect(site.verdict.locator(".blurb")).toBeHidden();
  }
});

test("a file of another kind pasted over the open one joins it", async ({ site }) => {
  await site.openWith(job("web"));
  await site.replace(CLIENT);
  await site.replace(job("api"));
  await site.replace('region_name = "x"\n');
  await expect(site.files).toHaveText([/^web.nomad.hcl/, /^client.hcl/, /^api.nomad.hcl/, /^job.vars.hcl/]);
  expect(await site.bundle()).toContain(`${job("web")}-- client.hcl --\n${CLIENT}-- api.nomad.hcl --\n${job("api")}`);
});

test("a job or its next version, pasted after a node's button, runs after that step", async ({ site }) => {
  await site.openWith(job("web"), TWO_MACHINES);
  await site.button("m-1").click();
  await site.details.getByRole("button", { name: "Drain" }).click();
  await expect(site.editor).toContainText("node drain");
  await site.pasteOnPage(job("api"));
  await site.pasteOnPage(job("web", "count = 3"));
  await site.button("Close the details").click();
  await expect(site.view.locator(".group")).toHaveText([
    /api\.app1 of 1|web\.app3 of 3/,
    /api\.app1 of 1|web\.app3 of 3/,
  ]);
  expect(await site.bundle()).toMatch(
    /apply web.nomad.hcl\n.*drain.*\nsettle\napply api.nomad.hcl\napply web-2.nomad.hcl\n/,
  );
  await site.button("Remove").click();
  await expect(site.view.locator(".group", { hasText: "web.app" })).toContainText("1 of 1 running");
});

test("a job that no step names is not green, and one click runs it", async ({ site }) => {
  await site.openWith(job("web"), job("api"), "nomad job run web.nomad.hcl\n");
  await site.expectVerdict("warning");
  await site.tab("api.nomad.hcl").click();
  await site.button("Add a step for it").click();
  await site.expectVerdict("ok");
  await expect(site.view).toContainText("api.app");
});

test("a dropped file replaces its namesake, in whatever folder, with Undo", async ({ site }) => {
  await site.openWith(`-- jobs/web.hcl --\n${job("web")}-- cluster.hcl --\n${TWO_MACHINES}`);
  const updated = onDisk("web.hcl", job("web", "count = 2"));
  await site.drop(updated);
  await expect(site.view).toContainText("2 of 2 running");
  await expect(site.files).toHaveText(["jobs/web.hcl", "cluster.hcl"]);
  await site.button("Undo").click();
  await expect(site.view).toContainText("1 of 1 running");
  await site.drop(updated);
  await site.button("Keep both").click();
  await expect(site.files).toHaveText(["jobs/web.hcl", "cluster.hcl", "web.hcl"]);
});

test("a cluster.hcl in a subfolder is the one that the pickers and a paste change", async ({ site, page }) => {
  await site.openWith(`-- web.hcl --\n${job("web")}-- infra/cluster.hcl --\n${TWO_MACHINES}`);
  await site.pickRelease("1.9.7");
  await page.getByLabel("Seed", { exact: true }).fill("5");
  await page.keyboard.press("Enter");
  expect(await site.bundle()).toMatch(/-- infra\/cluster.hcl --\nnomad_version = "1.9.7"\nseed = 5\n+machine "m"/);
  await site.pasteOnPage('machine "other" {}');
  await expect(site.files).toHaveText(["web.hcl", "infra/cluster.hcl"]);
  await expect(site.view.locator(".card")).toContainText("other");
});

test("the page's own Markdown reopens it, wherever it is pasted or dropped, and so does a link", async ({
  site,
  page,
}) => {
  await site.open("#example=lesson-hidden-causes");
  const [bundle, link] = [await site.bundle(), await site.shareLink()];
  await site.button("Share").click();
  await site.button("Copy as Markdown").click();
  await expect(page.getByRole("dialog")).toContainText("Copied");
  const markdown = await page.evaluate(() => navigator.clipboard.readText());
  for (const bring of [
    () => site.pasteOnPage(markdown),
    () => site.replace(markdown),
    () => site.editor.click().then(() => site.paste(markdown)),
    () => site.drop(onDisk("issue.md", markdown.replaceAll("\n", "\r\n"))),
    () => site.pasteOnPage(link),
  ]) {
    await site.openWith(job("web"));
    await bring();
    await expect(site.verdict.locator(".blurb")).toBeVisible();
    expect((await site.bundle()).replaceAll("\r", "")).toBe(bundle);
  }
});
