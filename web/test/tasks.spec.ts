import { expect, test } from "./site";

const JOB = `job "web" {
  group "app" {
    task "server" {
      driver = "docker"
      config { image = "example/web:1" }
      template {
        destination = "local/app.conf"
        data        = <<EOT
name = {{ env "NOMAD_JOB_NAME" | toUpper }} <b>plain</b>
mode = {{ key "web/mode" }}
EOT
      }
    }
  }
}
`;

test("Tasks shows what a task reads, its rendered file, its config and its environment", async ({ site }) => {
  await site.openWith(JOB);
  await site.tab("Tasks").click();
  const read = site.view.getByRole("list", { name: "What they read" });
  await expect(read).toContainText("web/mode");
  await expect(read).toContainText("Consul key, read by web.app");
  await expect(site.view.locator(".dependencies > svg path")).toHaveCount(1);
  await expect(site.view.locator("pre").first()).toContainText("name = WEB <b>plain</b>");
  await expect(site.view.locator("pre").last()).toContainText("example/web:1");
  await expect(site.view.getByRole("row", { name: "NOMAD_TASK_NAME" })).toContainText("server");
});
