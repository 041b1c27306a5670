job "mail" {
  group "worker" {
    count = 4

    task "worker" {
      driver = "docker"

      config {
        image = "example/mail:3"
      }

      resources {
        memory = 256
      }
    }
  }
}
