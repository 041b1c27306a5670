import { readFileSync } from "node:fs";
import { expect, job, test } from "./site";

test("a link carries the files, the release and the seed", async ({ site, page }) => {
  await site.openWith(job("wéb"));
  await site.pickRelease("1.9.7");
  await page.getByLabel("Seed", { exact: true }).fill("42");
  await page.keyboard.press("Enter");
  const link = await site.shareLink();
  await page.evaluate(() => localStorage.clear());
  await site.open(link);
  await expect(site.editor).toContainText('job "wéb"');
  await expect(page.getByLabel("Nomad version")).toHaveValue("1.9.7");
  await expect(page.getByLabel("Seed", { exact: true })).toHaveValue("42");
});

test("opening a link leaves saved work alone, and editing it keeps both", async ({ site }) => {
  await site.open();
  const link = await site.shareLink();
  await site.replace(job("mine"));
  await site.open(link);
  await site.open();
  await expect(site.editor).toContainText("mine");
  await site.open(link);
  await site.replace(job("theirs"));
  await site.open();
  await expect(site.editor).toContainText("theirs");
  await site.button("Examples").click();
  await site.button("mine.nomad.hcl").click();
  await expect(site.editor).toContainText("mine");
});

test("work that an example has replaced is in the gallery", async ({ site }) => {
  await site.openWith(job("mine"));
  await site.open("#example=start");
  await site.replace(job("other"));
  await site.button("Examples").click();
  await site.button("mine.nomad.hcl").click();
  await expect(site.editor).toContainText("mine");
});

test("a scenario is shared as Markdown and as a file", async ({ site, page }) => {
  await site.open("#example=report-static-port");
  await site.button("Share").click();
  await site.button("Copy as Markdown").click();
  await expect(page.getByRole("dialog")).toContainText("Copied");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/1\.8\.0.*#v1=.*-- client\.hcl --/s);
  const [download] = await Promise.all([page.waitForEvent("download"), site.button("Download .txtar").click()]);
  const example = new URL("../../examples/report-static-port.txtar", import.meta.url);
  expect(readFileSync(await download.path(), "utf8")).toBe(readFileSync(example, "utf8"));
});

test("what looks like a secret is pointed out before any link is made", async ({ site, page }) => {
  await site.openWith(job("web", "", 'env {\nDB_PASSWORD = "hunter2"\nAPI_TOKEN = "$' + '{NOMAD_META_token}"\n}'));
  await site.button("Share").click();
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText([/web\.nomad\.hcl:7/]);
  await expect(page.getByLabel("Share link")).toBeHidden();
  await site.button("Share anyway").click();
  await expect(page.getByLabel("Share link")).toHaveValue(/#v1=/);
});

test("a bad link gets a message, and the saved work opens instead", async ({ site, page }) => {
  await site.openWith(job("mine"));
  const link = await site.shareLink();
  for (const [address, words] of [
    [link.slice(0, -9), "damaged"],
    ["#v2=abc", "newer"],
  ] as const) {
    await site.open(address);
    await expect(page.getByRole("alert")).toContainText(words);
    await expect(site.editor).toContainText("mine");
  }
});

test("a full store gets a message, and the text stays", async ({ site, page }) => {
  await site.open();
  await page.evaluate(() => {
    for (let size = 2 ** 22, key = 0; size >= 1; ) {
      try {
        localStorage.setItem(`${key++}`, "x".repeat(size));
      } catch {
        size /= 2;
      }
    }
  });
  await site.replace(job("unsaved"));
  await expect(page.getByRole("alert")).toContainText("Not saved");
  await expect(site.view).toContainText("unsaved.app");
});

test("a crashed worker gets a message and is replaced", async ({ site, page }) => {
  await site.openWith(job("web"));
  await page.workers()[0]?.evaluate("setTimeout(() => { throw new Error('out of memory'); })");
  await expect(site.verdict).toContainText("crashed: out of memory");
  await expect(site.editor).toContainText('job "web"');
  await site.button("Run again").click();
  await site.expectVerdict("ok");
  site.complaints.splice(0, Infinity, ...site.complaints.filter((line) => !line.includes("out of memory")));
});
