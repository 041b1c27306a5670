import { expect, job, test } from "./site";

test.skip(!process.env.FIREFOX, "FIREFOX names no browser");

test("paste, verdict, fix, share and reload", async ({ site, page }) => {
  await site.open("#new");
  await site.editor.click();
  await site.paste(job("web", "count = 2", "resources { memory = 5000 }"));
  await expect(site.files).toHaveText(["web.nomad.hcl"]);
  await site.expectVerdict("ok");
  await site.pasteOnPage('machine "m" { memory = 8192 }\n');
  await site.expectVerdict("error");
  await expect(site.findings).toContainText("memory");
  await site.applyFix();
  await site.expectVerdict("ok");

  const [link, bundle] = [await site.shareLink(), await site.bundle()];
  await site.reload();
  expect(await site.bundle()).toBe(bundle);
  await page.evaluate(() => localStorage.clear());
  await site.open(link);
  await expect(site.view).toContainText("2 of 2 running");
});
