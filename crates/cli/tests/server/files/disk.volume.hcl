type      = "csi"
id        = "disk"
name      = "disk"
plugin_id = "ebs"

capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}

secrets {
  key = "hunter2=in-volume"
}
