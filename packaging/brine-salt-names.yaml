# For nfpm, which packaging/packages runs in a staged folder.
name: brine-salt-names
arch: all
version: ${VERSION}
version_schema: none
section: admin
maintainer: The brine authors
homepage: https://github.com/brinemesh/brine
license: Apache-2.0
description: |-
  Salt's command names for brine
  Links with which scripts that call salt, salt-call and the rest run brine.
depends: [brine]
conflicts: [salt, salt-common, salt-master, salt-minion, salt-api, salt-syndic, salt-proxy]
contents:
  - {src: brine, dst: /usr/bin/salt, type: symlink}
  - {src: brine, dst: /usr/bin/salt-api, type: symlink}
  - {src: brine, dst: /usr/bin/salt-call, type: symlink}
  - {src: brine, dst: /usr/bin/salt-cp, type: symlink}
  - {src: brine, dst: /usr/bin/salt-key, type: symlink}
  - {src: brine, dst: /usr/bin/salt-master, type: symlink}
  - {src: brine, dst: /usr/bin/salt-minion, type: symlink}
  - {src: brine, dst: /usr/bin/salt-proxy, type: symlink}
  - {src: brine, dst: /usr/bin/salt-run, type: symlink}
  - {src: brine, dst: /usr/bin/salt-syndic, type: symlink}
