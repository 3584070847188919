name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      # Debian 12, whose packages give real ROS 1, with the Node.js that the MCP clients need.
      image: node:22-bookworm
      # The test robots run in network namespaces.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          path: reins
          persist-credentials: false
      # Recordings and interfaces that other people made are kept out of this repository: see CONTRIBUTING.md.
      # Without them, the tests that need them are skipped.
      - if: vars.SHARED_REPOSITORY != ''
        uses: actions/checkout@v4
        with:
          repository: ${{ vars.SHARED_REPOSITORY }}
          path: shared
          persist-credentials: false
      - run: apt-get update -qq && apt-get install -y -qq python3-venv python3-dev
      # For Gazebo and the oldest and newest Python.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
        working-directory: reins
