# Save as .github/workflows/nightly.yml, with ci.sh beside contract.yaml.
name: Nightly model comparison

on:
  schedule:
    - cron: "30 2 * * *"
  workflow_dispatch:

permissions:
  contents: write # to push the branch faircmp-state
  issues: write

concurrency:
  group: faircmp-nightly

jobs:
  nightly:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          # Use the Python that ran `faircmp run`, which the report's appendix names.
          python-version: "3.12"
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install --yes libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
          pip install --requirement requirements.txt
      - uses: actions/cache/restore@v5
        with:
          path: .faircmp-cache
          key: faircmp-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: faircmp-
      # Status 4 fails the job, which is how GitHub tells a person.
      - name: Compare
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: >-
          ./ci.sh --attach "github:$GITHUB_REPOSITORY#7"
          --link "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/faircmp-state/history/runs/{run}/report.pdf"
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: .faircmp-cache
          key: faircmp-${{ github.run_id }}-${{ github.run_attempt }}
