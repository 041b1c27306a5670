// The page as a test sees it. Every test also checks that the page is quiet: no error, no breach of its content
// security policy, and no request once it has loaded.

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
  async open(address = ""): Promise<void> {
    this.#isLoading = true;
    await this.page.goto("about:blank");
    await this.page.goto(new URL(address, process.env.SITE).href);
    await this.settled();
    this.#isLoading = false;
  }

  /** Goes to a fragment without loading the page again. */
  async follow(fragment: string): Promise<void> {
    await this.page.evaluate((hash) => location.assign(hash), fragment);
  }

  reload(): Promise<void> {
    return this.open(this.page.url());
  }

  /** Opens a blank page, and pastes the texts on it one after another. */
  async openWith(...texts: string[]): Promise<void> {
    await this.open("#new");
    for (const text of texts) {
      await this.verdict.getByRole("status").click();
      await this.paste(text);
    }
  }

  async paste(text: string): Promise<void> {
    // The system's clipboard is shared by tests that run at once.
    await this.page.evaluate((pasted) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", pasted);
      const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true });
      document.activeElement?.dispatchEvent(event);
    }, text);
    await this.settled();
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

export function job(name: string, group = "", task = ""): string {
  return `job "${name}" {\n  group "app" {\n    ${group}\n    task "main" {\n      driver = "docker"\n      ${task}\n    }\n  }\n}\n`;
}

export { expect };
