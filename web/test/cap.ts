// Holds the page to 2 GB of memory, where the system can: on Linux.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { type Browser, expect, type Page } from "@playwright/test";

const CAP_BYTES = 2_000_000_000;

/** A renderer does not start under the cap, so it is set once the page has loaded. It lasts until the next load. */
export async function capMemory(browser: Browser, page: Page): Promise<void> {
  if (process.platform !== "linux") return;
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  await session.detach();
  for (const { id } of processInfo.filter(({ type, id }) => type === "renderer" && hasWorker(id))) {
    execFileSync("prlimit", [`--pid=${id}`, `--data=${CAP_BYTES}`]);
  }
  expect(await mayTake(page, CAP_BYTES)).toBe(false);
}

/** The engine's worker is a thread of the page's own process. */
function hasWorker(process: number): boolean {
  try {
    const threads = readdirSync(`/proc/${process}/task`);
    return threads.some((id) => readFileSync(`/proc/${process}/task/${id}/comm`, "utf8").startsWith("DedicatedWorker"));
  } catch {
    return false;
  }
}

function mayTake(page: Page, bytes: number): Promise<boolean> {
  return page.evaluate(
    (pages) => {
      try {
        return new WebAssembly.Memory({ initial: pages }).buffer.byteLength > 0;
      } catch {
        return false;
      }
    },
    Math.ceil(bytes / 2 ** 16),
  );
}
