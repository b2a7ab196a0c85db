name: Link time
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: self-hosted
    env:
      LINKBISECT: /opt/linkbisect/bin/linkbisect
    steps:
      # This is the test merge. Its first parent is the base as it is now; the event's own base may be older.
      - uses: actions/checkout@v7
        with:
          path: head
          fetch-depth: 2
          submodules: recursive
      - id: base
        run: echo "commit=$(git -C head rev-parse HEAD^1)" >>"$GITHUB_OUTPUT"
      - uses: actions/checkout@v7
        with:
          path: base
          ref: ${{ steps.base.outputs.commit }}
          submodules: recursive
      - name: Build both sides
        run: |
          for side in base head; do
            cmake -G Ninja -S "$side" -B "$side/build"
            cmake --build "$side/build" --target app
          done
      - name: Check the link
        working-directory: head
        run: /opt/linkbisect/scripts/premerge ../base/build build --target app
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: link-check
          path: head/linkbisect-out/check
