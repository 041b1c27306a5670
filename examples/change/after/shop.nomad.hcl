job "shop" {
  group "web" {
    count = 3

    update {
      auto_revert = true
    }

    task "web" {
      driver = "docker"

      config {
        image = "example/shop:2"
      }

      resources {
        memory = 512
      }
    }
  }
}
