# What scripts/dist puts into the .deb and the .rpm. Sources are relative to an unpacked archive.
name: linkbisect
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: devel
priority: optional
maintainer: The linkbisect project
description: |
  Names the libraries that make a link slow
  It times the CUDA device link and the host link on subsets of a build's
  libraries, and divides their time among those.
contents:
  - {src: bin/linkbisect, dst: /usr/bin/linkbisect}
  - {src: share/man/man1/linkbisect.1, dst: /usr/share/man/man1/linkbisect.1}
  - {src: share/bash-completion/completions/linkbisect, dst: /usr/share/bash-completion/completions/linkbisect}
  - {src: share/fish/vendor_completions.d/linkbisect.fish, dst: /usr/share/fish/vendor_completions.d/linkbisect.fish}
  - {src: share/zsh/site-functions/_linkbisect, dst: /usr/share/zsh/site-functions/_linkbisect, packager: rpm}
  - {src: share/zsh/site-functions/_linkbisect, dst: /usr/share/zsh/vendor-completions/_linkbisect, packager: deb}
  - {src: README.md, dst: /usr/share/doc/linkbisect/README.md}
  - {src: docs, dst: /usr/share/doc/linkbisect/docs, type: tree}
  - {src: scripts, dst: /usr/share/doc/linkbisect/scripts, type: tree}
