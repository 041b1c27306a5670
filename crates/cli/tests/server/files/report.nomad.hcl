job "report" {
  type = "batch"

  parameterized {
    meta_required = ["day"]
  }

  group "report" {
    task "report" {
      driver = "exec"

      config {
        command = "report"
      }
    }
  }
}
