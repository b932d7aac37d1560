version: "2"
run:
  build-tags: [replay, experiments, docker, conformance, localmodel, kubernetes]
  timeout: 15m
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
