variables:
  LINKBISECT: /opt/linkbisect/bin/linkbisect

.build:
  before_script:
    - cmake -G Ninja -B build
    - cmake --build build --target app

link-check:
  extends: .build
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - git fetch origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - mkdir base && git archive "$CI_MERGE_REQUEST_DIFF_BASE_SHA" | tar -x -C base
    - cmake -G Ninja -S base -B base/build
    - cmake --build base/build --target app
    - /opt/linkbisect/scripts/premerge base/build build --target app
  artifacts:
    when: always
    paths: [linkbisect-out/check]
    reports:
      junit: linkbisect-out/check/check.xml

# Add a weekly pipeline schedule for this job.
link-weekly:
  extends: .build
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: linkbisect-weekly
  timeout: 4h
  cache:
    key: linkbisect-runs
    when: always
    paths: [runs]
  script:
    - BUDGET=2h /opt/linkbisect/scripts/weekly runs build --target app
  artifacts:
    when: always
    paths: [runs/history.html, runs/history.md, runs/history.json]
