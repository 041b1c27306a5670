name: sandtable
description: Says what a pull request will do to a Nomad cluster, and fails it on a new error.

inputs:
  path:
    description: The folder that holds the jobspecs, the client configs and cluster.hcl.
    default: .
  base:
    description: The commit to compare with.
    default: ${{ github.event.pull_request.base.sha }}
  max-outage:
    description: Fail if a service has nothing serving for longer than this, as in 30s.
    default: ""

runs:
  using: composite
  steps:
    - name: Build sandtable, unless it is on the PATH
      shell: bash
      run: command -v sandtable || cargo install --locked --path "$GITHUB_ACTION_PATH/crates/cli"
    - name: Compare with the base
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        MAX_OUTAGE: ${{ inputs.max-outage }}
      run: bash "$GITHUB_ACTION_PATH/action/diff.sh"
