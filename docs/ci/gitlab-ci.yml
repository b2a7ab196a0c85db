variables:
  LINKBISECT: /opt/linkbisect/bin/linkbisect

link-check:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # A pipeline for merged results or a merge train runs on a merge, whose first parent is the base. A detached one runs
    # on the branch, whose base is where it forked.
    - base=$(git cat-file commit HEAD | sed -n '/^parent /{s///p;q}')
    - if [ "$CI_MERGE_REQUEST_EVENT_TYPE" = detached ]; then base=$CI_MERGE_REQUEST_DIFF_BASE_SHA; fi
    - git cat-file -e "$base" 2>/dev/null || git fetch origin "$base"
    - git worktree add --force --force --detach sides/base "$base"
    - git worktree add --force --force --detach sides/head HEAD
    - for side in sides/base sides/head; do git -C "$side" submodule update --init --recursive || exit; done
    - for side in sides/base sides/head; do cmake -G Ninja -S "$side" -B "$side/build" || exit; done
    - for side in sides/base sides/head; do cmake --build "$side/build" --target app || exit; done
    - /opt/linkbisect/scripts/premerge sides/base/build sides/head/build --target app
  after_script:
    - rm -rf sides && git worktree prune
  artifacts:
    when: always
    paths: [linkbisect-out/check]
    reports:
      junit: linkbisect-out/check/check.xml

# Add a weekly pipeline schedule for this job, and give its tag to one runner.
link-weekly:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  tags: [linkbisect]
  resource_group: linkbisect-weekly
  timeout: 4h
  variables:
    GIT_SUBMODULE_STRATEGY: recursive
    # A folder of that runner which outlives the job; under Docker, a volume. GitLab's cache may vanish at any time.
    RUNS: /var/lib/linkbisect/app
  script:
    - cmake -G Ninja -B build
    - cmake --build build --target app
    - BUDGET=2h /opt/linkbisect/scripts/weekly "$RUNS" build --target app
  after_script:
    - cp "$RUNS"/history.* .
  artifacts:
    when: always
    paths: [history.html, history.md, history.json]
