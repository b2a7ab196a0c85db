version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - nilerr
    - unconvert
    - wastedassign
  exclusions:
    presets:
      # Closing what was only read, and removing scratch files.
      - std-error-handling
