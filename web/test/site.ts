// The page as a test sees it. Every test also checks that the page is quiet: no error, no breach of its content
// security policy, and no request once it has loaded.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { inflateSync } from "node:zlib";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

export class Site {
  readonly page: Page;
  readonly verdict: Locator;
  readonly findings: Locator;
  readonly files: Locator;
  readonly editor: Locator;
  readonly view: Locator;
  readonly details: Locator;
  readonly complaints: string[] = [];
  #isLoading = true;

  constructor(page: Page) {
    this.page = page;
    this.verdict = page.getByRole("region", { name: "Verdict" });
    this.findings = page.getByRole("region", { name: "Findings" });
    this.files = page.getByRole("tablist", { name: "Files" }).getByRole("tab");
    this.editor = page.locator(".cm-content");
    this.view = page.locator("#view");
    this.details = page.getByRole("complementary", { name: "Details" });
    page.on("pageerror", (error) => this.complaints.push(error.message));
    page.on("console", (message) => message.type() === "error" && this.complaints.push(message.text()));
    page.context().on("request", (request) => {
      const url = request.url();
      const isOwn = url.startsWith(process.env.SITE ?? "?") && this.#isLoading;
      if (!isOwn && !/^(blob|data):/.test(url)) this.complaints.push(`requested ${url}`);
    });
  }

  /** Loads the page afresh, on a fragment or a whole address. */
  open(address = ""): Promise<void> {
    return this.whileLoading(async () => {
      await this.page.goto("about:blank");
      await this.page.goto(new URL(address, process.env.SITE).href);
      await this.settled();
    });
  }

  /** Lets this tab, or another of the same browser, request the page's own files. */
  async whileLoading(load: () => Promise<void>): Promise<void> {
    this.#isLoading = true;
    await load();
    this.#isLoading = false;
  }

  /** Goes to a fragment without loading the page again. */
  async follow(fragment: string): Promise<void> {
    await this.page.evaluate((hash) => location.assign(hash), fragment);
  }

  reload(): Promise<void> {
    return this.whileLoading(async () => {
      await this.page.reload();
      await this.settled();
    });
  }

  /** Opens a blank page, and pastes the texts on it one after another. */
  async openWith(...texts: string[]): Promise<void> {
    await this.open("#new");
    for (const text of texts) await this.pasteOnPage(text);
  }

  /** With the browser's own clipboard and keys: a made-up event would miss what the editor does with a real one. */
  async paste(text: string): Promise<void> {
    await this.page.evaluate((pasted) => navigator.clipboard.writeText(pasted), text);
    await this.page.keyboard.press("ControlOrMeta+v");
    await this.settled();
  }

  /** Pastes with the focus outside the editor. */
  async pasteOnPage(text: string): Promise<void> {
    await this.verdict.getByRole("status").click();
    await this.paste(text);
  }

  /** Drags files or folders from the disk on to the page. */
  async drop(...files: string[]): Promise<void> {
    const browser = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files, dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await browser.send("Input.dispatchDragEvent", { type, x: 900, y: 600, data });
    }
  }

  /** Types at the end of the open file. */
  async append(text: string): Promise<void> {
    await this.editor.press("ControlOrMeta+End");
    await this.page.keyboard.type(text);
    await this.settled();
  }

  /** All the files, as the page would share them. */
  async bundle(): Promise<string> {
    const packed = Buffer.from((await this.shareLink()).replace(/.*#v1=/, ""), "base64url");
    return inflateSync(packed).toString();
  }

  async openFolder(path: string): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.button("Open folder…").click()]);
    await chooser.setFiles(path);
  }

  /** Pastes over all of the open file. */
  async replace(text: string): Promise<void> {
    await this.editor.press("ControlOrMeta+a");
    await this.paste(text);
  }

  settled(): Promise<void> {
    return expect(this.verdict).toHaveAttribute("data-phase", "done", { timeout: 120_000 });
  }

  async expectVerdict(tone: "ok" | "warning" | "error"): Promise<void> {
    await expect(this.verdict.getByRole("img", { name: tone, exact: true })).toBeVisible();
    await this.settled();
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true }).first();
  }

  tab(name: string): Locator {
    return this.page.getByRole("tab", { name });
  }

  async pickRelease(release: string): Promise<void> {
    await this.page.getByLabel("Nomad version").selectOption(release);
    await this.settled();
  }

  async applyFix(): Promise<void> {
    await this.button("Fix").click();
    await this.button("Apply").click();
    await this.settled();
  }

  async command(line: string): Promise<void> {
    await this.page.getByRole("textbox", { name: "Console" }).fill(line);
    await this.page.keyboard.press("Enter");
    await this.settled();
  }

  async shareLink(): Promise<string> {
    await this.button("Share").click();
    await expect(this.page.getByLabel("Share link")).toHaveValue(/#v1=/);
    const link = await this.page.getByLabel("Share link").inputValue();
    await this.page.keyboard.press("Escape");
    return link;
  }
}

export const test = base.extend<{ site: Site }>({
  site: async ({ page }, use) => {
    const site = new Site(page);
    await use(site);
    expect(site.complaints).toEqual([]);
  },
});

/** Writes a file in the test's own folder, and gives its path. */
export function onDisk(name: string, content: string | Buffer): string {
  const path = test.info().outputPath(name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export function job(name: string, group = "", task = ""): string {
  return `job "${name}" {\n  group "app" {\n    ${group}\n    task "main" {\n      driver = "docker"\n      ${task}\n      config { image = "app:1" }\n    }\n  }\n}\n`;
}

export { expect };
