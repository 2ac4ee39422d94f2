# goreleaser release --snapshot --clean writes all packages to dist/, and .packaging/npm/pack.js adds npm's.
# See docs/install.md.
version: 2
project_name: guard

env:
  # Where the Homebrew and Scoop manifests find the archives.
  - DOWNLOADS={{ envOrDefault "DOWNLOADS" (print "file://" .Env.PWD "/dist") }}

before:
  hooks:
    - >-
      sh -ec 'mkdir -p bin/share; cd bin/share;
      CGO_ENABLED=0 go build -trimpath -tags urfave_cli_no_docs -o guard ../..;
      ./guard completion bash >guard.bash; ./guard completion zsh >_progent_guard; ./guard completion fish >guard.fish;
      ./guard man >guard.1; gzip -9nfk guard.1'

builds:
  - &build
    id: unix
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    tags: [urfave_cli_no_docs]
    flags: [-trimpath, -buildvcs=true]
    # Go itself records the version, from the git tag.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: windows
    goos: [windows]

archives:
  - id: unix
    ids: [unix]
    formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - docs/*
      - { src: bin/share/guard.1, dst: man/guard.1 }
      - { src: bin/share/guard.bash, dst: completions/guard.bash }
      - { src: bin/share/_progent_guard, dst: completions/_progent_guard }
      - { src: bin/share/guard.fish, dst: completions/guard.fish }
  # Explorer unpacks a zip into a folder of its own.
  - id: windows
    ids: [windows]
    formats: [zip]
    files: [LICENSE, README*, docs/*]

nfpms:
  - &package
    id: deb
    ids: [unix]
    formats: [deb]
    maintainer: The guard authors
    license: MIT
    section: devel
    description: |-
      pre-execution guard for coding agents
      guard works out what a command would do, and then runs it, saves what it
      would destroy, runs a safer one, asks a person, or refuses.
    recommends: [git]
    # It has a /usr/bin/guard too.
    conflicts: [ruby-guard]
    mtime: "{{ .CommitDate }}"
    contents:
      - { src: LICENSE, dst: /usr/share/doc/guard/copyright }
      - { src: docs/*, dst: /usr/share/doc/guard/ }
      - { src: bin/share/guard.1.gz, dst: /usr/share/man/man1/guard.1.gz }
      - { src: bin/share/guard.bash, dst: /usr/share/bash-completion/completions/guard }
      - { src: bin/share/_progent_guard, dst: /usr/share/zsh/vendor-completions/_progent_guard }
      - { src: bin/share/guard.fish, dst: /usr/share/fish/vendor_completions.d/guard.fish }
      - { src: .packaging/deb/apparmor-profile, dst: /usr/share/guard/apparmor-profile }
    overrides:
      deb:
        scripts: { postinstall: .packaging/deb/postinst, preremove: .packaging/deb/prerm }
  - <<: *package
    id: rpm
    formats: [rpm]
    conflicts: []
    contents:
      - { src: LICENSE, dst: /usr/share/licenses/guard/LICENSE, type: license }
      - { src: docs/*, dst: /usr/share/doc/guard/ }
      - { src: bin/share/guard.1.gz, dst: /usr/share/man/man1/guard.1.gz }
      - { src: bin/share/guard.bash, dst: /usr/share/bash-completion/completions/guard }
      - { src: bin/share/_progent_guard, dst: /usr/share/zsh/site-functions/_progent_guard }
      - { src: bin/share/guard.fish, dst: /usr/share/fish/vendor_completions.d/guard.fish }

# GoReleaser prefers casks, but macOS quarantines those, and then kills a binary that is not notarized.
brews:
  - ids: [unix]
    # GoReleaser writes no manifest without the name of a repository. Nothing is sent there.
    repository: { name: tap }
    homepage: &homepage '{{ index (split .Env.DOWNLOADS "/releases/") 0 }}'
    description: Pre-execution guard for coding agents
    license: MIT
    url_template: "{{ .Env.DOWNLOADS }}/{{ .ArtifactName }}"
    install: |
      bin.install "guard"
      man1.install "man/guard.1"
      bash_completion.install "completions/guard.bash"
      zsh_completion.install "completions/_progent_guard"
      fish_completion.install "completions/guard.fish"
    test: system bin/"guard", "--version"
    skip_upload: true

scoops:
  - ids: [windows]
    repository: { name: tap }
    homepage: *homepage
    description: Pre-execution guard for coding agents
    license: MIT
    url_template: "{{ .Env.DOWNLOADS }}/{{ .ArtifactName }}"
    skip_upload: true

checksum:
  name_template: checksums.txt

# GoReleaser only builds. The release workflow publishes.
release:
  disable: true
