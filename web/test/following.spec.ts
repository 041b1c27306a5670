// The views follow time and allocations, and show all of what they name.

import { expect, job, test } from "./site";

const TWO_MACHINES = 'machine "m" { count = 2 }\n';

test("the verdict's Fix is for the verdict's problem, or absent", async ({ site }) => {
  const steps = "nomad job status nothing\napply\n";
  await site.openWith(job("web", "", "resources { memory = 9000 }"), TWO_MACHINES);
  await expect(site.verdict.getByRole("button", { name: "Fix" })).toBeVisible();
  await site.pasteOnPage(steps);
  await expect(site.verdict.locator("code")).toHaveText("nomad job status nothing");
  await expect(site.verdict).not.toContainText("`");
  await expect(site.findings.locator("button.fix").first()).toBeAttached();
  await expect(site.verdict.getByRole("button", { name: "Fix" })).toBeHidden();
});

test("Why and Deployments follow an allocation that has moved", async ({ site }) => {
  await site.openWith(job("web"), TWO_MACHINES);
  const from = await site.view.locator(".card:has(.chip) h3 button").innerText();
  const to = from === "m-1" ? "m-2" : "m-1";
  await site.command(`nomad node drain -enable -yes ${from}`);
  await site.tab("Why").click();
  await expect(site.view.getByRole("listitem")).toHaveText([new RegExp(`web.app\\[0\\] on ${to}`)]);
  await site.tab("Deployments").click();
  await expect(site.view.locator(".lane-name small")).toHaveText([from, to]);
  await site.button("web.app[0]").click();
  await site.details.getByRole("button", { name: `on ${to}` }).click();
  await expect(site.details).toContainText("running; desired: run");
});

test("Why says where a system job runs", async ({ site }) => {
  await site.openWith(
    job("agent").replace("{", '{\n  type = "system"'),
    `${TWO_MACHINES}machine "bare" { drivers = [] }`,
  );
  await site.tab("Why").click();
  await expect(site.view.locator(".outcome")).toHaveText(["runs here", "runs here", "no"]);
  await expect(site.view).not.toContainText("one more");
});

test("an event's link lands where the views show that event", async ({ site, page }) => {
  await site.open("#example=report-poststart");
  await site.tab("Deployments").click();
  const events = site.view.locator(".events li");
  await expect(events.first()).toBeVisible();
  const texts = await events.allInnerTexts();
  expect(texts.length).toBeGreaterThan(1);
  for (const [index, text] of texts.entries()) {
    await events.nth(index).getByRole("button").click();
    await expect(page.locator(".clock strong")).toHaveText(text.slice(0, 5));
    if (index === 0) await expect(events).toHaveCount(1);
    await expect(events.nth(index)).toHaveText(text, { useInnerText: true });
    await page.getByRole("slider", { name: "Time" }).press("End");
    await expect(events).toHaveCount(texts.length);
  }
});

test("the node panel follows the slider, and keeps the focus", async ({ site, page }) => {
  await site.open();
  await site.button("app-1").click();
  await site.details.getByRole("button", { name: "Stop" }).press("Enter");
  await expect(site.details.getByRole("button", { name: "Start" })).toBeEnabled();
  await expect(site.details.locator(".inspector-head")).toContainText("down");
  await expect(site.details).toBeFocused();
  const slider = page.getByRole("slider", { name: "Time" });
  await slider.press("Home");
  await slider.press("ArrowRight");
  await expect(site.details.locator(".inspector-head")).toContainText("ready");
  await expect(site.details.getByRole("img", { name: "running" }).first()).toBeVisible();
  await expect(slider).toBeFocused();
  await site.details.getByRole("button", { name: /Go to the end/ }).press("Enter");
  await expect(site.details.locator(".inspector-head")).toContainText("down");
  await page.keyboard.press("Escape");
  await expect(site.details).toBeHidden();
});

for (const count of [2, 40]) {
  test(`long names are not cut off, among ${count} nodes`, async ({ site, page }) => {
    const long = "a-rather-long-name-as-real-services-and-machines-have";
    await site.openWith(job(long).replace("main", long), `machine "${long}" { count = ${count} }`);
    const cutOff = () =>
      page
        .locator("#view :is(.chip, .tile, .lane-name), #view :is(.chip, .tile, .lane-name) *")
        .evaluateAll((all) =>
          all
            .filter((each) => each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1)
            .map((each) => each.textContent),
        );
    await expect(site.view.locator(".chip, .tile").first()).toContainText(long);
    expect(await cutOff()).toEqual([]);
    await site.tab("Deployments").click();
    await expect(site.view.locator(".lane.task")).toContainText(long);
    expect(await cutOff()).toEqual([]);
  });
}

test("an allocation is found by its name or its id", async ({ site, page }) => {
  await site.openWith('machine "m" { count = 50 }', job("web", "count = 900"));
  await page.getByLabel("Find a node or an allocation").fill("APP[777]");
  await expect(site.view.locator(".chip")).toHaveText([/web\.app\[777\]/]);
  await site.view.locator(".chip").click();
  await expect(site.details).toContainText("desired: run");
  const id = await site.details.locator("dd").last().innerText();
  await page.keyboard.press("Escape");
  await page.getByLabel("Find a node or an allocation").fill(id.slice(0, 8));
  await expect(site.view.locator(".chip")).toHaveText([/web\.app\[777\]/]);
});

test("a group offers an update and a crash", async ({ site, page }) => {
  await site.open();
  await site.button("Try an update: shop.cache").click();
  await expect(site.tab("shop-2.nomad.hcl")).toHaveAttribute("aria-selected", "true");
  await expect(site.view.getByRole("article").first()).toContainText(/version 1.*successful/);
  expect(await site.bundle()).toContain('"redis:8"');
  await page.getByRole("tab", { name: "Cluster", exact: true }).click();
  await site.button("Make it crash: shop.cache").click();
  await expect(site.editor).toContainText('workload "shop.cache"');
  await site.expectVerdict("error");
  await site.button("Undo").click();
  await expect(site.view.locator(".group", { hasText: "shop.cache" })).toContainText("2 of 2 running");
});
