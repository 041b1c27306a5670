import { expect, job, test } from "./site";

const web = (tag: number, count = 3) => job("web", `count = ${count}`).replace("app:1", `app:${tag}`);

test("after a pin, an edit shows as a change with its rollout, and the pin is saved", async ({ site, page }) => {
  const change = page.getByRole("region", { name: "Change", exact: true });
  const cells = change.getByRole("row", { name: "web.app" }).getByRole("cell");
  await site.openWith(web(1));
  await site.button("Pin as before").click();
  await expect(site.verdict).toContainText("no group is touched");

  await site.replace(web(2));
  await expect(cells).toHaveText([/destructive.*config\.image/, "3", "3", "2", "none", /00:3\d/]);
  await site.button("Rollout").click();
  await expect(site.view.getByRole("heading", { name: "web version 1" })).toContainText("successful");
  await expect(site.view.getByRole("heading", { name: "web version 0" })).toBeHidden();

  await site.reload();
  await site.replace(web(1, 5));
  await expect(cells).toContainText(["scaled", "3 to 5"]);

  await site.button("Unpin").click();
  await expect(change).toBeHidden();
  await expect(site.verdict).toContainText("5 allocations");
});
