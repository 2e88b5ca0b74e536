name: Leaderboard
on:
  pull_request:
    paths: ["leaderboard/**"]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      # The verifier is the base branch's. Of the pull request, only the entries are read, and as data.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: verifier
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: submitted
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version-file: verifier/.python-version
      - run: pip install ./verifier
      - run: bash verifier/.ci/verify-entries submitted HEAD^1
