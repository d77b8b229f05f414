# Checks the plans in capacity/ on each pull request. Copy it to .github/workflows/capacity.yml, and set the
# repository variable LOADLINE_GIT to where loadline's source is kept.
name: capacity
on: pull_request
permissions:
  contents: read
jobs:
  plans:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cargo install --locked --git "$LOADLINE_GIT" loadline
        env:
          LOADLINE_GIT: ${{ vars.LOADLINE_GIT }}
      - run: loadline fmt --check capacity/*.plan
      - run: loadline check capacity/*.plan
      - name: Run the plans
        run: |
          status=0
          for plan in capacity/*.plan; do
            loadline run "$plan" --markdown >> "$GITHUB_STEP_SUMMARY" || status=1
          done
          exit $status
