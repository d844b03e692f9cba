version: "2"
run:
  build-tags: [synctests, manpages]
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nolintlint, unconvert, usetesting, wastedassign]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
