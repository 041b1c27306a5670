// The main path in Mozilla's own build, which Puppeteer can drive and Playwright cannot.

import puppeteer from "puppeteer-core";
import { expect, job, test } from "./site";

const VERDICT = '[aria-label="Verdict"][data-phase="done"]';

test("in Firefox: paste, verdict, fix, share and reload", async () => {
  test.skip(!process.env.FIREFOX, "FIREFOX names no browser");
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX,
    defaultViewport: { width: 1440, height: 900 },
    extraPrefsFirefox: { "dom.events.testing.asyncClipboard": true },
  });
  try {
    const [page, complaints] = [await browser.newPage(), []];
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => complaints.push(error));
    const press = (name) => page.locator(`::-p-xpath(//button[normalize-space()="${name}"])`).click();
    const shows = (text) => page.waitForSelector(`${VERDICT} ::-p-text(${text})`);
    const paste = async (target, text) => {
      await page.locator(target).click();
      await page.evaluate((pasted) => navigator.clipboard.writeText(pasted), text);
      await page.keyboard.down("Control");
      await page.keyboard.press("v");
      await page.keyboard.up("Control");
    };

    await page.goto(`${process.env.SITE}#new`);
    await page.waitForSelector(VERDICT);
    await paste(".cm-content", job("web", "count = 2", "resources { memory = 5000 }"));
    await shows("2 allocations running");
    await paste(`${VERDICT} [role="status"]`, 'machine "m" { memory = 8192 }\n');
    await shows("not enough memory");
    await press("Fix");
    await press("Apply");
    await shows("2 allocations running");

    await press("Share");
    const findLink = () =>
      [...document.querySelectorAll("input, textarea")].find((it) => it.value.includes("#v1="))?.value;
    const link = await (await page.waitForFunction(findLink)).jsonValue();
    await page.reload();
    await shows("2 allocations running");
    const stranger = await (await browser.createBrowserContext()).newPage();
    await stranger.goto(link);
    await stranger.waitForSelector(`${VERDICT} ::-p-text(2 allocations running)`, { timeout: 120_000 });
    expect(complaints).toEqual([]);
  } finally {
    await browser.close();
  }
});
