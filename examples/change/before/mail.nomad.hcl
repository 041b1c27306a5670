job "mail" {
  group "worker" {
    count = 2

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
