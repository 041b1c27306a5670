import { expect, job, onDisk, test } from "./site";

test("a broken file shows its error in place and keeps its text", async ({ site, page }) => {
  await site.open();
  await site.replace(job("web", "cuont = 2"));
  await site.expectVerdict("error");
  await expect(page.locator(".cm-lintRange-error")).toHaveText("cuont");
  await expect(site.findings).toContainText("count");
  await site.reload();
  await expect(site.editor).toContainText("cuont = 2");
});

test("pasted and dropped text is named for what it is", async ({ site }) => {
  await site.open("#new");
  await site.replace(job("web"));
  await site.button("New file").click();
  await site.replace('host_network "back" { cidr = "10.0.0.0/8" }');
  await site.drop(onDisk("net.txt", Buffer.from("\ufeff2: eth1: <UP>\r\n inet 10.0.0.7/24\r\n", "utf16le")));
  await expect(site.files).toHaveText(["web.nomad.hcl", "client.hcl", "net.txt"]);
  await site.tab("Ports").click();
  await expect(site.view).toContainText("10.0.0.7");
});

test("a job pasted over the sample starts a scenario of its own, without the sample's machines", async ({ site }) => {
  await site.open();
  await site.replace(job("mine").replace("{", '{\n  datacenters = ["lab"]'));
  await site.expectVerdict("ok");
  await expect(site.files).toHaveText(["mine.nomad.hcl"]);
});

test("a second cluster.hcl takes the place of the first, until that is undone", async ({ site }) => {
  await site.openWith(job("web"), 'machine "first" {}');
  await site.button("New file").click();
  await site.replace('machine "second" {}');
  await expect(site.files).toHaveText(["web.nomad.hcl", "cluster.hcl"]);
  await expect(site.view.locator(".card")).toContainText("second");
  await site.button("Undo").click();
  await expect(site.view.locator(".card")).toContainText("first");
});

test("a bug report is taken apart into its files, or kept whole", async ({ site }) => {
  await site.open();
  await site.replace(`It fails. My job:\n\n${job("web")}\nMy client:\n\nclient {\n  enabled = true\n}\n\nAny idea?\n`);
  await expect(site.files).toHaveText(["web.nomad.hcl", "client.hcl"]);
  await site.expectVerdict("ok");
  await site.button("Keep it whole").click();
  await expect(site.editor).toContainText("Any idea?");
});

for (const way of ["picked", "dropped"]) {
  test(`a folder that is ${way} opens as a scenario, without its hidden and binary files`, async ({ site }) => {
    const folder = test.info().outputPath("infra");
    for (const [name, text] of Object.entries({
      "cluster.hcl": 'machine "own" {}',
      "jobs/web-10.hcl": job("web", "count = 3"),
      "jobs/web-2.hcl": job("web", "count = 2"),
      "jobs/web.hcl": job("web"),
      "logo.png": "\x89PNG\0\0\0\rIHDR\0",
      ".git/old.hcl": job("old"),
    })) {
      onDisk(`infra/${name}`, text);
    }
    await site.open("#example=lesson-spread");
    await (way === "picked" ? site.openFolder(folder) : site.drop(folder));
    await expect(site.files).toHaveText(["cluster.hcl", "jobs/web.hcl", "jobs/web-2.hcl", "jobs/web-10.hcl"]);
    await expect(site.view).toContainText("3 of 3 running");
  });
}

test("keys are completed and explained", async ({ site, page }) => {
  await site.open();
  await page.locator(".cm-line", { hasText: "count = 3" }).hover({ position: { x: 55, y: 10 } });
  await expect(page.locator(".key-hover")).toContainText(/count\s*number.+/);
  await page.locator(".cm-line", { hasText: "count = 3" }).click({ position: { x: 300, y: 10 } });
  await page.keyboard.type("\nspre");
  await page.getByRole("option", { name: /^spread/ }).click();
  await expect(site.editor).toContainText("spread {");
});

test("a file is formatted, renamed and removed, and each can be undone", async ({ site, page }) => {
  await site.openWith(job("web", "count=2"));
  await site.button("Format").click();
  await expect(site.editor).toContainText("count = 2");
  await site.button("Rename").click();
  await page.getByLabel("File name").fill("front.hcl");
  await page.getByLabel("File name").press("Enter");
  await expect(site.tab("front.hcl")).toBeVisible();
  await site.button("Remove").click();
  await expect(site.verdict).toContainText("Paste a jobspec");
  for (const _ of ["remove", "rename", "format"]) await site.button("Undo the last change").click();
  await expect(site.tab("web.nomad.hcl")).toBeVisible();
  await expect(site.editor).toContainText("count=2");
});

test("a variable without a default gets an input", async ({ site, page }) => {
  await site.openWith(`variable "size" { type = number }\n${job("web", "count = var.size")}`);
  await site.expectVerdict("error");
  await page.getByLabel("var.size").fill("2");
  await page.keyboard.press("Enter");
  await expect(site.view).toContainText("2 of 2 running");
});

test("one click writes the assumptions out", async ({ site }) => {
  await site.openWith(job("web"));
  await site.button("Write out as cluster.hcl").click();
  await expect(site.editor).toContainText("machine ");
  await site.expectVerdict("ok");
  await expect(site.button("Write out as cluster.hcl")).toBeHidden();
});

test("markup in a name is shown as text", async ({ site, page }) => {
  const markup = "<img/src=x/onerror=alert(1)>";
  await site.openWith(job(markup));
  await expect(site.view).toContainText(markup);
  for (const name of ["Why", "Deployments"]) {
    await site.tab(name).click();
    await expect(site.view).toContainText(markup);
  }
  await site.command("nomad job status");
  await expect(page.locator("img")).toHaveCount(0);
});

test("an edit overtakes a run that does not end", async ({ site, page }) => {
  await site.openWith(job("web"));
  await page.workers()[0]?.evaluate("postMessage = () => { for (;;); }; 0");
  await page.getByRole("textbox", { name: "Console" }).fill("sleep 1s");
  await page.keyboard.press("Enter");
  await expect(site.verdict).toHaveAttribute("data-phase", "running");
  await site.replace(job("next"));
  await expect(site.view).toContainText("next.app");
});
