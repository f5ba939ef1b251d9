name: ci
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # .ci/run installs Debian's packages
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # a test runs the first release, from its commit
      # The checkout belongs to another user than the container's.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
