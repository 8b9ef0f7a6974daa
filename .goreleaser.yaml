# CONTRIBUTING.md says how to make a release.
version: 2
project_name: twinroute
dist: .release/dist

before:
  hooks:
    # The folder ignores itself, or Go would stamp each binary as modified.
    - sh -c 'mkdir -p .release/completions && echo "*" > .release/.gitignore'
    - sh -c 'for shell in bash zsh fish; do CGO_ENABLED=0 go run ./cmd/twinroute completion $shell > .release/completions/twinroute.$shell || exit; done'

builds:
  - main: ./cmd/twinroute
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w -X github.com/twinroute/twinroute/internal/cli.releaseVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "twinroute_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs
      - deploy
      - examples
      - src: .release/completions/*
        dst: completions

checksum:
  name_template: checksums.txt

release:
  draft: true
