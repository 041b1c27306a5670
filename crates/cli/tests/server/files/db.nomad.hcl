variable "count" {
  default = 1
}

job "db" {
  group "db" {
    count = var.count

    volume "data" {
      type   = "host"
      source = "data"
      sticky = true
    }

    network {
      port "sql" {
        static = 5432
      }
    }

    task "db" {
      driver = "exec"

      config {
        command = "db"
      }
    }
  }
}
