#!/usr/bin/env bash
# The Action's work. Its inputs come in the environment, so no shell ever parses them.
set -euo pipefail

if [ -z "$BASE" ]; then
  echo "error: there is no revision to compare with; outside a pull request, set the input 'base'" >&2
  exit 1
fi

# A checkout is shallow by default. If this fails, sandtable says that the revision is missing.
if ! git rev-parse --verify --quiet --end-of-options "$BASE^{tree}" > /dev/null; then
  git fetch --quiet --no-tags --depth=1 -- origin "$BASE" || true
fi

compare() {
  sandtable diff --base="$BASE" ${MAX_OUTAGE:+"--max-outage=$MAX_OUTAGE"} --format "$1" -- "$FOLDER"
}

# The second call gives the same exit code.
compare markdown >> "$GITHUB_STEP_SUMMARY" || true
compare github
