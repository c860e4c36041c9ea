# scripts/release runs this.
version: 2
project_name: clawtrail

before:
  hooks:
    - packaging/generate {{ .Version }}

builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64]
    main: ./cmd/clawtrail
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/build.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - node packaging/plugin/pack.mjs "{{ .Path }}" {{ .Os }} {{ .Arch }} {{ .Version }} dist build/THIRD_PARTY_LICENSES
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    skip: '{{ isEnvSet "ONLY_LINUX_AMD64" }}'

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - LICENSE
      - README.md
      - { src: build/THIRD_PARTY_LICENSES, strip_parent: true }
      - { src: build/completions/*, dst: completions }
      - { src: build/man/*, dst: man }
      - { src: packaging/examples/*, dst: examples }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: The flight recorder for an OpenClaw gateway
    maintainer: The clawtrail authors
    license: MIT
    section: admin
    mtime: "{{ .CommitDate }}"
    rpm:
      buildhost: localhost
    scripts:
      postinstall: packaging/linux/postinstall
      preremove: packaging/linux/preremove
    contents:
      - { src: internal/service/clawtrail@.service, dst: /usr/lib/systemd/system/clawtrail@.service }
      - { src: build/completions/clawtrail.bash, dst: /usr/share/bash-completion/completions/clawtrail }
      - { src: build/completions/clawtrail.fish, dst: /usr/share/fish/vendor_completions.d/clawtrail.fish }
      - { src: build/completions/clawtrail.zsh, dst: /usr/share/zsh/vendor-completions/_clawtrail, packager: deb }
      - { src: build/completions/clawtrail.zsh, dst: /usr/share/zsh/site-functions/_clawtrail, packager: rpm }
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { type: dir, dst: /usr/share/doc/clawtrail }
      - { type: dir, dst: /usr/share/doc/clawtrail/examples }
      - { src: LICENSE, dst: /usr/share/doc/clawtrail/copyright }
      - { src: build/THIRD_PARTY_LICENSES, dst: /usr/share/doc/clawtrail/THIRD_PARTY_LICENSES }
      - { src: packaging/examples/*, dst: /usr/share/doc/clawtrail/examples/ }

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.tgz

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .CommitTimestamp }}"

changelog:
  disable: true

release:
  disable: true
