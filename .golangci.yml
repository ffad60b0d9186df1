version: "2"

run:
  build-tags: [browser]

linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert, usetesting]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
