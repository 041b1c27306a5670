- id: sandtable-fmt
  name: sandtable fmt
  description: Lays out jobspecs as `nomad fmt` does.
  entry: sandtable fmt --
  language: system
  files: \.nomad(\.hcl)?$
- id: sandtable-run
  name: sandtable run
  description: Plays a folder's scenario, and fails on an error.
  entry: sandtable run
  args: [.]
  language: system
  pass_filenames: false
  files: \.(nomad|hcl|json|vars)$|(^|/)steps\.txt$
