# Copy to .github/workflows/. It fails a pull request that makes your memory worse.
# Make the baseline once, and again whenever you accept a change:
#   afterfold run standard -b my_memory:MyMemory --out runs/base
#   afterfold report runs/base --pack baseline
name: memory
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Pin afterfold there, to the version that made the baseline.
      - run: pip install -r requirements.txt
      - run: afterfold run standard -b my_memory:MyMemory --out runs/new
      - if: ${{ !cancelled() }}
        run: >-
          afterfold compare baseline runs/new
          --markdown "$GITHUB_STEP_SUMMARY" --junit out/junit.xml
      - if: ${{ !cancelled() }}
        run: afterfold report runs/new --out out/report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: memory-report
          path: out
