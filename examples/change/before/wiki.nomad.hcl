job "wiki" {
  group "wiki" {
    count = 1

    update {
      auto_revert = true
    }

    task "wiki" {
      driver = "docker"

      config {
        image = "example/wiki:7"
      }

      resources {
        memory = 512
      }
    }
  }
}
