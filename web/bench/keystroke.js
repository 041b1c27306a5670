// The time from a keystroke to the next verdict: node web/bench/keystroke.js FOLDER JOB, after `cargo xtask dist`.

import { fileURLToPath } from "node:url";
import { chromium } from "@playwright/test";
import { preview } from "vite";

const server = await preview({ root: fileURLToPath(new URL("..", import.meta.url)), preview: { port: 0 } });
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const settled = () => page.locator('[aria-label="Verdict"][data-phase="done"]').waitFor();

await page.goto(`${server.resolvedUrls.local[0]}#new`);
await settled();
const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.getByText("Open folder…").first().click()]);
await chooser.setFiles(process.argv[2]);
await page.getByRole("tab", { name: process.argv[3] }).click();
await settled();

const times = [];
for (let round = 0; round < 11; round++) {
  await page.locator(".cm-content").press("ControlOrMeta+End");
  const began = performance.now();
  await page.keyboard.press("#");
  await page.waitForFunction(() => document.querySelector('[aria-label="Verdict"]').dataset.phase !== "running");
  times.push(performance.now() - began);
  await settled();
}
console.log(`median, in ms: ${Math.round(times.sort((a, b) => a - b)[5])}`);
await Promise.all([browser.close(), server.close()]);
