# For nfpm, which packaging/packages runs in a staged folder.
name: brine
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The brine authors
homepage: https://github.com/brinemesh/brine
license: Apache-2.0
description: |-
  Run commands and apply Salt states across a fleet
  One static binary holds the controller, the agent and the command line.
umask: 0o022
contents:
  - {src: brine, dst: /usr/bin/brine, file_info: {mode: 0o755}}
  - {src: systemd/*, dst: /usr/lib/systemd/system/}
  - {src: needrestart.conf, dst: /etc/needrestart/conf.d/brine.conf, type: config|noreplace}
  - {src: man/brine*, dst: /usr/share/man/man1/}
  - {src: completions/brine.bash, dst: /usr/share/bash-completion/completions/brine}
  - {src: completions/brine.fish, dst: /usr/share/fish/vendor_completions.d/brine.fish}
  - {src: completions/brine.zsh, dst: /usr/share/zsh/vendor-completions/_brine, packager: deb}
  - {src: completions/brine.zsh, dst: /usr/share/zsh/site-functions/_brine, packager: rpm}
  - {src: LICENSE, dst: /usr/share/doc/brine/copyright, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/brine/LICENSE, type: license, packager: rpm}
  # It stays empty: any file in it would hide the settings in /etc/salt.
  - {dst: /etc/brine, type: dir, file_info: {mode: 0o755}}
scripts:
  postinstall: scripts/postinstall
  preremove: scripts/preremove
  postremove: scripts/postremove
