job "shop" {
  group "web" {
    count = 3

    update {
      auto_revert = true
    }

    task "web" {
      driver = "docker"

      config {
        image = "example/shop:1"
      }

      resources {
        memory = 512
      }
    }
  }
}
