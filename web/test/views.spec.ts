import { expect, job, test } from "./site";

test("the page opens on a working example, and the slider moves the views", async ({ site, page }) => {
  await site.open();
  await site.expectVerdict("ok");
  await expect(site.view.getByRole("img", { name: "healthy" })).toHaveCount(5);
  await page.getByRole("slider", { name: "Time" }).fill("2000");
  await expect(site.view.getByRole("img", { name: "healthy" })).toHaveCount(0);
  await site.tab("Deployments").click();
  await expect(site.view).toContainText("Deployment is running");
  await site.button("Play").click();
  await expect(site.view).toContainText("Deployment completed successfully");
});

test("pointing at an allocation lights its siblings", async ({ site }) => {
  await site.open();
  await site.button(/^shop\.cache\[0\]/).hover();
  await expect(site.view.locator(".chip[data-lit]")).toHaveText([/shop\.cache/, /shop\.cache/]);
});

test("a node opens to its fingerprint, and its buttons append to steps.txt", async ({ site }) => {
  await site.open();
  await site.button("app-1").click();
  await expect(site.details).toContainText("kernel.name");
  await site.details.getByRole("button", { name: /drain/i }).click();
  await expect(site.editor).toContainText(/node drain .*app-1/);
  await site.expectVerdict("error");
  await site.button("Undo").click();
  await site.expectVerdict("ok");
});

test("an allocation opens to its tasks, events and services", async ({ site }) => {
  await site.openWith(job("web", 'service {\nname = "front"\ntags = ["live"]\ncanary_tags = ["trial"]\n}'));
  await site.button(/^web\.app\[0\]/).click();
  for (const words of ["main", "Started", "front", "live (in use)", "trial"]) {
    await expect(site.details).toContainText(words);
  }
  await site.page.keyboard.press("Escape");
  await expect(site.details).toBeHidden();
});

test("Why shows each failing check and leads to its line", async ({ site, page }) => {
  const constraint = 'constraint {\nattribute = "$' + '{meta.rack}"\nvalue = "r9"\n}';
  await site.openWith(job("web", constraint, "resources { memory = 99999 }"), 'machine "a" { count = 2 }');
  await site.button(/not placed/).click();
  await expect(site.view.locator("td.failure")).toHaveCount(4);
  await site.view.getByRole("button", { name: /meta\.rack/ }).click();
  await expect(page.locator(".cm-activeLine")).toContainText(/constraint|meta\.rack/);
});

test("a fix shows its diff, applies, and can be undone", async ({ site, page }) => {
  await site.open("#example=lesson-hidden-causes");
  const before = await site.editor.innerText();
  await site.button("Fix").click();
  await expect(page.getByRole("dialog").locator("ins").first()).toBeVisible();
  await site.button("Apply").click();
  await site.expectVerdict("ok");
  await site.button("Undo").click();
  await site.expectVerdict("error");
  await expect(site.editor).toHaveText(before, { useInnerText: true });
});

test("What if answers each question, and a sweep can be cancelled", async ({ site, page }) => {
  await site.open();
  await site.tab("What if").click();
  for (const [question, answer] of [
    ["Lose", "1 of shop.web"],
    ["Drain", "The drain takes"],
    ["Roll", "Fewest serving"],
    ["Usage", "the cluster"],
    ["Size", "With one fewer"],
    ["Headroom", "Then stopped by"],
    ["Seeds", "100% (50 seeds)"],
    ["Release", "2.0.5"],
  ] as const) {
    await page.getByRole("radio", { name: question }).check();
    if (question === "Headroom") await page.getByLabel("Group", { exact: true }).selectOption("shop.cache");
    await site.button("Find out").click();
    await expect(site.view.getByRole("status")).toBeVisible();
    await expect(site.view.locator(".callout, .table").filter({ hasText: answer }).first()).toBeVisible();
  }
  await page.getByRole("radio", { name: "Seeds" }).check();
  await page.getByLabel("Runs").fill("100000");
  await site.button("Find out").click();
  await expect(site.view).toContainText("of 100,000");
  await site.button("Cancel").click();
  await expect(page.getByRole("progressbar")).toBeHidden();
});

test("the console runs commands, completes words, and can keep its steps", async ({ site, page }) => {
  await site.open();
  const prompt = page.getByRole("textbox", { name: "Console" });
  await prompt.fill("nomad job stat");
  await prompt.press("Tab");
  await expect(prompt).toHaveValue("nomad job status ");
  await site.command("nomad job scale shop cache 1");
  await expect(site.view).toContainText("1 of 1 running");
  await site.command("nomad job status shop");
  await expect(page.getByRole("region", { name: "Console output" })).toContainText("Latest Deployment");
  await site.button("Add to steps.txt").click();
  await expect(site.editor).toContainText("nomad job scale shop cache 1");
  await site.reload();
  await expect(site.view).toContainText("1 of 1 running");
});

test("jobs in other namespaces are shown, and can be singled out", async ({ site, page }) => {
  await site.openWith(job("web"), job("pay").replace("{", '{\n  namespace = "billing"'));
  await expect(site.view.locator(".group")).toHaveCount(2);
  await page.getByLabel("Namespace").selectOption("billing");
  await expect(site.view.locator(".group")).toHaveText([/billing:pay\.app/]);
});

test("a thousand nodes are drawn, and one can be found and opened", async ({ site, page }) => {
  await site.openWith('machine "m" { count = 1000 }', job("web", "count = 3000"));
  await expect(site.view.locator(".tile")).toHaveCount(1000);
  await page.getByLabel("Find a node").fill("m-777");
  await site.button("m-777").click();
  await expect(site.details).toContainText("unique.hostname");
});
