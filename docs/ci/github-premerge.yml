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
      - uses: actions/checkout@v7
        with:
          path: change
      - uses: actions/checkout@v7
        with:
          path: base
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Build both sides
        run: |
          for side in base change; do
            cmake -G Ninja -S "$side" -B "$side/build"
            cmake --build "$side/build" --target app
          done
      - name: Check the link
        working-directory: change
        run: /opt/linkbisect/scripts/premerge ../base/build build --target app
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: link-check
          path: change/linkbisect-out/check
