variable "release" {
  default = "a"
}

job "web" {
  meta {
    owner = "hunter2-in-meta"
  }

  group "app" {
    count = 3

    update {
      canary            = 1
      auto_revert       = true
      healthy_deadline  = "30s"
      progress_deadline = "1m"
    }

    network {
      port "http" {}
    }

    service {
      provider = "nomad"
      name     = "web"
      port     = "http"
    }

    task "app" {
      driver = "docker"

      config {
        image      = "web:${var.release}"
        pids_limit = 80

        auth {
          password = "hunter2-in-config"
        }
      }

      env {
        PASSWORD = "hunter2-in-env"
      }

      template {
        data        = "hunter2-in-template"
        destination = "local/key"
      }
    }
  }
}
