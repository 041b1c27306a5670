import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import AxeBuilder from "@axe-core/playwright";
import { expect, test } from "./site";

test("the page's script is at most 300 kB gzipped", () => {
  const assets = new URL("../../dist/assets/", import.meta.url);
  const scripts = readdirSync(assets).filter((name) => name.endsWith(".js"));
  const size = scripts.reduce((sum, name) => sum + gzipSync(readFileSync(new URL(name, assets))).length, 0);
  expect(size).toBeGreaterThan(0);
  expect(size).toBeLessThanOrEqual(300_000);
});

test("the content security policy stops inline scripts", async ({ site, page }) => {
  await site.open();
  await page.evaluate(() => {
    document.body.append(Object.assign(document.createElement("script"), { text: "document.title = 'ran'" }));
  });
  await expect.poll(() => site.complaints.join()).toContain("Content Security Policy");
  expect(await page.title()).not.toBe("ran");
  site.complaints.length = 0;
});

test("the keyboard gets past the editor and through the views", async ({ site, page }) => {
  await site.open();
  await site.editor.press("Escape");
  await page.keyboard.press("Tab");
  await expect(site.button("Format")).toBeFocused();
  await page.getByRole("tab", { name: "Cluster", exact: true }).press("ArrowRight");
  await expect(site.tab("Why")).toBeFocused();
  await expect(site.view.getByRole("table")).toBeVisible();
});

for (const [colorScheme, width] of [
  ["light", 1440],
  ["dark", 1440],
  ["light", 375],
] as const) {
  test(`axe-core finds nothing serious, and nothing overflows: ${colorScheme}, ${width} wide`, async ({
    site,
    page,
  }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    const check = async (shown: string) => {
      await expect(page.locator(shown).first()).toBeVisible();
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().options({ preload: false }).analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(serious.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html).join(" ")}`)).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    };
    await site.open("#example=lesson-canary-no-room");
    await check(".card");
    for (const opener of [".chip", ".card h3 button"]) {
      await page.locator(opener).first().click();
      await check(".inspector .facts");
      await page.keyboard.press("Escape");
    }
    for (const [name, shown] of Object.entries({ Why: ".grid", Ports: ".port", Deployments: ".chart" })) {
      await site.tab(name).click();
      await check(shown);
    }
    await site.tab("What if").click();
    await site.button("Find out").click();
    await check("#view table");
    await site.button("Output").click();
    await check(".step");
    for (const name of ["Fix", "Examples", "Share"]) {
      await site.button(name).click();
      await check("dialog");
      await page.keyboard.press("Escape");
    }
    await site.button("New").click();
    await check(".welcome");
  });
}
