# .ci/release runs this; see CONTRIBUTING.md.
version: 2
project_name: drawbridge

env: [CGO_ENABLED=0]

before:
  hooks:
    - mkdir -p build/completions
    - go build -trimpath -o build/drawbridge ./cmd/drawbridge
    - sh -c 'build/drawbridge completion bash > build/completions/drawbridge.bash'
    - sh -c 'build/drawbridge completion zsh > build/completions/_drawbridge'
    - sh -c 'build/drawbridge completion fish > build/completions/drawbridge.fish'
    - sh -c 'build/drawbridge completion powershell > build/completions/drawbridge.ps1'

builds:
  - main: ./cmd/drawbridge
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X drawbridge/internal/sys/version.Number={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - LICENSE
      - "*.md"
      - docs/*
      - examples/notes/README.md
      - src: build/completions/*
        dst: completions

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Drawbridge contributors
    description: Let coding agents work unattended; nothing reaches your project until you approve the diff.
    license: MIT
    section: devel
    recommends: [git]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/drawbridge/copyright }
      - { src: README.md, dst: /usr/share/doc/drawbridge/README.md }
      - { src: docs/*, dst: /usr/share/doc/drawbridge/docs/ }
      - { src: build/completions/drawbridge.bash, dst: /usr/share/bash-completion/completions/drawbridge }
      - { src: build/completions/drawbridge.fish, dst: /usr/share/fish/vendor_completions.d/drawbridge.fish }
      - { src: build/completions/_drawbridge, dst: /usr/share/zsh/vendor-completions/_drawbridge, packager: deb }
      - { src: build/completions/_drawbridge, dst: /usr/share/zsh/site-functions/_drawbridge, packager: rpm }
      - { src: .ci/debian/apparmor, dst: /usr/share/drawbridge/apparmor, packager: deb }
    overrides:
      deb:
        scripts:
          postinstall: .ci/debian/postinst
          preremove: .ci/debian/prerm

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-dev.{{ .ShortCommit }}"

changelog:
  disable: true

# The archives are only built. Publishing them is a step of its own.
release:
  disable: true
