version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - lll
    - nilerr
    - unconvert
    - wastedassign
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets:
      # Closing what was only read, and removing scratch files.
      - std-error-handling
    rules:
      # A flag's help is a struct tag, which Go cannot continue on another line.
      - linters: [lll]
        source: '`.*\bhelp:".*`'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
