# Checks the plans in capacity/ on each pull request. Copy it to .github/workflows/capacity.yml, and set the
# repository variables LOADLINE_GIT, to where loadline's source is kept, and LOADLINE_REV, to the full hash of a commit.
name: capacity
on:
  pull_request:
  # Pull requests can use the default branch's cache, but not each other's.
  push:
    branches: [main]
permissions:
  contents: read
env:
  LOADLINE_GIT: ${{ vars.LOADLINE_GIT }}
  LOADLINE_REV: ${{ vars.LOADLINE_REV }}
  RUST: 1.95.0
jobs:
  plans:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/loadline
          key: loadline-${{ runner.os }}-${{ runner.arch }}-${{ env.RUST }}-${{ env.LOADLINE_REV }}
      - name: Build loadline
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          rustup toolchain install "$RUST" --profile minimal
          cargo "+$RUST" install --locked --git "${LOADLINE_GIT:?}" --rev "${LOADLINE_REV:?}" loadline
      - run: loadline fmt --check capacity/*.plan
      - run: loadline check capacity/*.plan
      - name: Run the plans
        run: |
          status=0
          for plan in capacity/*.plan; do
            loadline run "$plan" --markdown >> "$GITHUB_STEP_SUMMARY" || status=1
          done
          exit $status
