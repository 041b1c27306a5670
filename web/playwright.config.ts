import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "test",
  globalSetup: "./test/serve.ts",
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  timeout: 300_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: { viewport: { width: 1440, height: 900 } },
  projects: [
    {
      name: "chromium",
      testIgnore: "firefox.spec.ts",
      use: {
        permissions: ["clipboard-read", "clipboard-write"],
        launchOptions: { executablePath: process.env.CHROMIUM },
      },
    },
    {
      name: "firefox",
      testMatch: "firefox.spec.ts",
      use: {
        browserName: "firefox",
        // Mozilla's own build, in place of the one that Playwright patches.
        channel: "moz-firefox",
        launchOptions: {
          executablePath: process.env.FIREFOX,
          firefoxUserPrefs: { "dom.events.testing.asyncClipboard": true },
        },
      },
    },
  ],
});
