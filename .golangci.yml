version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usetesting
  settings:
    misspell:
      ignore-rules: [exportfs, mosquitto] # names of programs
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
