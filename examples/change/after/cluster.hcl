machine "app" {
  count  = 3
  memory = 4096
}

workload "wiki" {
  start_delay = "40s"
}
