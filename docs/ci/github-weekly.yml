name: Weekly link time
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
concurrency: linkbisect-weekly
jobs:
  measure:
    runs-on: self-hosted
    env:
      LINKBISECT: /opt/linkbisect/bin/linkbisect
      # A folder that outlives the job: GitHub's cache drops what has not been used for a week.
      RUNS: /var/lib/linkbisect/app
      BUDGET: 2h
      # Ends with a patch and its description, where a change makes the link faster.
      FIX: 1
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: recursive
      - name: Build
        run: |
          cmake -G Ninja -B build
          cmake --build build --target app
      - name: Measure the link
        run: /opt/linkbisect/scripts/weekly "$RUNS" build --target app
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: link-history
          path: |
            ${{ env.RUNS }}/history.*
            ${{ env.RUNS }}/fix.*
