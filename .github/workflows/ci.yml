name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The real Nomad CLI, which some tests need, comes from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
