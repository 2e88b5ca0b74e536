# With pull_request_target, this file and the verifier are the base branch's, whatever the pull request changes.
# Nothing of the pull request may ever be installed or run here: it is read as data.
name: Leaderboard
on: pull_request_target
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          path: verifier
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version-file: verifier/.python-version
      - run: pip install ./verifier
      - env:
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          git -C verifier fetch origin "$HEAD_SHA"
          git -C verifier worktree add --detach ../submitted "$HEAD_SHA"
          bash verifier/.ci/verify-entries submitted "$(git -C verifier rev-parse HEAD)"
