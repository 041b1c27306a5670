// What the user has typed outlives Undo, other tabs, renaming and a later visit.

import { readFileSync } from "node:fs";
import { merge } from "../src/state/merge";
import { findSecrets } from "../src/state/secrets";
import { expect, job, Site, test } from "./site";

const released = (name: string) =>
  readFileSync(new URL(`../../tests/released/d3bb53b/${name}`, import.meta.url), "utf8");
/** The link and the saved work were made after one edit on the page. */
const edited = released("scenario.txtar").replace("-- steps.txt --", "# edited\n$&");

test("a link of release d3bb53b opens whole, and plays", async ({ site, page }) => {
  await site.open(released("link.txt").trim());
  expect(await site.bundle()).toBe(edited);
  await expect(page.getByLabel("Nomad version")).toHaveValue("1.10.5");
  await expect(page.getByLabel("Seed", { exact: true })).toHaveValue("7");
  await expect(site.view.locator(".group")).toContainText("2 of 2 running");
  await site.button("Output").click();
  await expect(page.locator(".step")).toHaveCount(12);
  await expect(page.locator(".step .badge")).toHaveCount(0);
});

test("work saved by release d3bb53b opens whole, and can be edited further", async ({ site, page }) => {
  await site.open();
  await page.evaluate((saved) => Object.assign(localStorage, JSON.parse(saved)) && null, released("saved-work.json"));
  await site.open();
  expect(await site.bundle()).toBe(edited);
  await expect(site.view.locator(".group")).toContainText("2 of 2 running");
  await site.append("# again");
  await site.open();
  expect(await site.bundle()).toBe(edited.replace("# edited\n", "$&# again\n"));
  await site.button("Examples").click();
  await expect(page.locator(".drafts li")).toHaveCount(1);
});

test("one scenario edited in two tabs is kept twice, and each tab comes back to its own", async ({ site, context }) => {
  await site.openWith(job("web"));
  const other = new Site(await context.newPage());
  await site.whileLoading(() => other.open());
  await other.append("# second");
  await site.append("# first");
  await expect(site.page.getByLabel("Messages")).toContainText("Both are kept");
  await other.append(" tab");
  await other.whileLoading(() => site.reload());
  await expect(site.editor).toContainText("# first");
  await site.button("Examples").click();
  await expect(site.page.locator(".drafts li")).toHaveCount(2);
  await site.button("web.nomad.hcl").click();
  await expect(site.editor).toContainText("# second tab");
  expect(other.complaints).toEqual([]);
});

test("the page comes back to the last edit, and lists saved work above the examples", async ({ site, page }) => {
  await site.openWith(job("older"));
  await site.openWith(job("newer"));
  await site.button("Examples").click();
  await expect(page.getByRole("dialog").getByRole("heading", { level: 3 }).first()).toContainText("Your work");
  await site.button("older.nomad.hcl").click();
  await expect(site.editor).toContainText("older");
  await site.append("# last");
  await site.button("New").click();
  await site.button("New file").click();
  await site.open();
  await expect(site.editor).toContainText("# last");
});

test("Undo takes back a fix, and keeps what was typed after it", async ({ site }) => {
  await site.open("#example=lesson-hidden-causes");
  const before = await site.bundle();
  await site.applyFix();
  await site.append("# typed");
  await site.button("Undo the last change").click();
  const undone = await site.bundle();
  expect(undone).toContain("# typed\n");
  expect(undone.replace("# typed\n", "")).toBe(before);
  await site.button("Redo").click();
  await site.expectVerdict("ok");
  expect(await site.bundle()).toContain("# typed");
});

test("Undo takes back a release, and keeps what was typed in any file", async ({ site }) => {
  await site.openWith(job("web"));
  await site.pickRelease("1.9.7");
  await site.append("# in the job");
  await site.tab("cluster.hcl").click();
  await site.append("# in the cluster");
  await site.button("Undo the last change").click();
  expect(await site.bundle()).toBe(
    `-- web.nomad.hcl --\n${job("web")}# in the job\n-- cluster.hcl --\n# in the cluster\n`,
  );
});

test("typing wins where it is on the very words that Undo would change", () => {
  const base = "a = 1\nb = 2\n";
  expect(merge(base, "a = 0\nb = 2\n", "a = 1\nb = 3\n")).toBe("a = 0\nb = 3\n");
  expect(merge(base, "a = 0\nb = 2\n", "a = 1 # why\nb = 2\n")).toBe("a = 0 # why\nb = 2\n");
  expect(merge("a\r\nb\r\n", "b\r\n", "a\nb\nc")).toBe("b\nc");
  expect(merge(base, "a = 0\nb = 2\n", "a = 15\nb = 2\n")).toBeNull();
  expect(merge("x {\n}\n", "", "x {\n  y = 1\n}\n")).toBeNull();
});

test("references follow a renamed file, and Undo brings back the name with the typing", async ({ site, page }) => {
  await site.openWith(job("web"), "nomad job run web.nomad.hcl\nnomad job status web\n");
  await site.tab("web.nomad.hcl").click();
  await site.button("Rename").click();
  await page.getByLabel("File name").fill("jobs/front end.hcl");
  await page.getByLabel("File name").press("Enter");
  await site.append("# typed");
  await site.expectVerdict("ok");
  expect(await site.bundle()).toContain("nomad job run 'jobs/front end.hcl'\nnomad job status web\n");
  await site.button("Undo the last change").click();
  expect(await site.bundle()).toContain(
    `-- web.nomad.hcl --\n${job("web")}# typed\n-- steps.txt --\nnomad job run web.`,
  );
});

test("a completion changes only the key of a line that has a value or a body", async ({ site, page }) => {
  await site.openWith(job("web", "count = 1"));
  for (const [line, letters, key] of [
    ["count = 1", 5, "count"],
    ["count = 1", 3, "count"],
    ['task "main" {', 2, "task"],
  ] as const) {
    await page.locator(".cm-line", { hasText: line }).click({ position: { x: 300, y: 10 } });
    await page.keyboard.press("Home");
    for (let step = 0; step < letters; step++) await page.keyboard.press("ArrowRight");
    await page.keyboard.press("Control+Space");
    await page.getByRole("option", { name: new RegExp(`^${key}`) }).click();
    expect(await site.bundle()).toBe(`-- web.nomad.hcl --\n${job("web", "count = 1")}`);
  }
});

test("a variable that is filled in wins over a var file, until its field is emptied", async ({ site, page }) => {
  await site.openWith(`variable "size" { type = number }\n${job("web", "count = var.size")}`, "size = 3\n");
  await expect(site.view).toContainText("3 of 3 running");
  for (const [typed, running] of [
    ["2", "2 of 2 running"],
    ["", "3 of 3 running"],
  ] as const) {
    await page.getByLabel("var.size").fill(typed);
    await page.keyboard.press("Enter");
    await expect(site.view).toContainText(running);
  }
});

test("a secret is known by any word of its name", () => {
  const secret = [
    'SECRET_KEY_BASE = "0a1b2c"',
    "MYSQL_PWD=hunter2",
    'APP_KEY = "base64:0a1b"',
    "PGPASSWORD: hunter2",
    '"clientSecret": "0a1b2c"',
    'env { USER = "app", DB_PASS = "hunter2" }',
    'args = ["--requirepass", "hunter2"]',
    'variable "db_password" { default = "hunter2" }',
    'encrypt = "0a1b2c=="',
    'AWS_SECRET_ACCESS_KEY = "0a/1b+2c"',
    "nomad job run -var api_token=0a1b2c web.hcl",
  ];
  const harmless = [
    'key = "rack"',
    'key_file = "server-key.pem"',
    'TLS_KEY = "/secrets/key.pem"',
    "APP_KEY = var.key",
    'APP_KEY={{ key "app" }}',
    'checks = "passing"',
    'BYPASS = "cache"',
    'variable "tag" { default = "latest" }',
  ];
  const lines = [...secret, ...harmless];
  expect(findSecrets({ file: lines.join("\n") }).map(({ line }) => lines[line - 1])).toEqual(secret);
});
