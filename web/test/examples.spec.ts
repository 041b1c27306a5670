import { readdirSync } from "node:fs";
import { expect, test } from "./site";

test("a static port takes the second address once the release is fixed", async ({ site }) => {
  await site.open("#example=report-static-port");
  await site.expectVerdict("error");
  await expect(site.findings).toContainText("reserved port collision");
  await expect(site.findings).toContainText("1.8.3");
  await site.tab("Ports").click();
  await expect(site.view.locator(".port.is-static")).toHaveCount(1);
  await expect(site.view).toContainText("collision");
  await site.pickRelease("1.8.3");
  await expect(site.view.locator(".port.is-static")).toHaveCount(2);
  await site.expectVerdict("ok");
});

test("a poststart hook fails the deployment until 1.2.7", async ({ site }) => {
  await site.open("#example=report-poststart");
  await site.tab("Why").click();
  await expect(site.view.getByRole("listitem").first()).toContainText("unhealthy at");
  await site.tab("Deployments").click();
  await expect(site.view).toContainText("Failed due to progress deadline");
  await site.pickRelease("1.2.7");
  await expect(site.view).toContainText("Deployment completed successfully");
});

test("scaling up turns the old allocation unhealthy on 1.2.4", async ({ site }) => {
  await site.open("#example=report-poststart-scale-up");
  await site.tab("Deployments").click();
  await expect(site.view.getByRole("article").first()).toContainText("1 unhealthy");
  await expect(site.view.getByRole("article").last()).toContainText("Deployment completed successfully");
  await site.pickRelease("1.11.3");
  await expect(site.view.getByRole("article").first()).toContainText("2 of 2 healthy");
});

test("a sticky claim keeps an allocation off the new volume, and the fix places it", async ({ site }) => {
  await site.open("#example=report-sticky-volume");
  await expect(site.findings).toContainText("missing compatible host volumes");
  await expect(site.findings).toContainText("claim");
  await site.applyFix();
  await expect(site.view).toContainText("3 of 3 running");
});

test("a slow metadata service stops the agent, and the fix starts it", async ({ site }) => {
  await site.open("#example=report-cloud-metadata");
  await expect(site.findings).toContainText("host_network");
  await site.button("edge").click();
  await expect(site.details).toContainText("context deadline exceeded");
  await site.applyFix();
  await expect(site.details).toContainText("unique.hostname");
  await expect(site.editor).toContainText("env_aws");
});

test("every example opens from the gallery and fills every view", async ({ site }) => {
  await site.open();
  const total = readdirSync(new URL("../../examples", import.meta.url)).filter((name) =>
    name.endsWith(".txtar"),
  ).length;
  for (let index = 0; index < total; index++) {
    await site.button("Examples").click();
    const card = site.page.locator(".example").nth(index);
    const title = await card.locator("strong").innerText();
    await card.click();
    await expect(site.verdict).toContainText(title);
    await site.settled();
    for (const name of ["Why", "Ports", "Deployments"]) {
      await site.tab(name).last().click();
      await expect(site.view.locator("table, article, .empty").first()).toBeVisible();
    }
    await site.page.getByRole("tab", { name: "Cluster", exact: true }).click();
    await expect(site.view.locator(".card").first()).toBeVisible();
  }
});
