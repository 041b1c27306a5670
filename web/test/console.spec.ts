import { expect, job, test } from "./site";

test("a line that fails shows only in the console, and only good lines are added", async ({ site, page }) => {
  await site.openWith(job("web"));
  const verdict = await site.verdict.innerText();
  for (const [line, message] of [
    ["slep 5s", "did you mean"],
    ["nomad job status nothing", "No job"],
    ["stop nowhere", "no machine named nowhere"],
    ["nomad job run gone.hcl", "gone.hcl"],
  ] as const) {
    await site.command(line);
    await expect(page.locator(".step").last()).toContainText(line);
    await expect(page.locator(".step pre").last()).toContainText(message);
    await expect(site.verdict).toHaveText(verdict, { useInnerText: true });
  }
  await expect(site.button("Add to steps.txt")).toBeDisabled();
  await site.command("nomad job scale web 2");
  await expect(site.view).toContainText("2 of 2 running");
  await site.button("Add to steps.txt").click();
  await expect(site.tab("steps.txt")).toBeVisible();
  expect(await site.bundle()).toMatch(/-- steps.txt --\napply\nnomad job scale web 2\n$/);
  await site.expectVerdict("ok");
});

test("a line that failed does not take effect after a later edit", async ({ site }) => {
  await site.openWith(job("web"));
  await site.command("nomad job stop api");
  await site.pasteOnPage(job("api"));
  await expect(site.view.locator(".group", { hasText: "api.app" })).toContainText("1 of 1 running");
});

test("Tab leaves the console when it has nothing to complete", async ({ site, page }) => {
  await site.open();
  const prompt = page.getByRole("textbox", { name: "Console" });
  await prompt.fill("sleep 5s");
  await page.keyboard.press("Tab");
  await expect(site.button("Output")).toBeFocused();
  await prompt.fill("nomad job st");
  await page.keyboard.press("Tab");
  await expect(page.locator(".choices")).toContainText("status");
  await page.keyboard.press("Tab");
  await expect(site.button("Output")).toBeFocused();
});
