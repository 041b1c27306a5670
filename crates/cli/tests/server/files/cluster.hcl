machine "app" {
  count       = 3
  csi_plugins = ["ebs"]
}

workload "web.*.*" {
  image     = "web:broken"
  run_for   = "1s"
  exit_code = 1
}
