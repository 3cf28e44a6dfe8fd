brine:
  token: TOKEN
  # Files in salt://brine, by the osarch grain.
  packages:
    amd64: brine_1.0.0_amd64.deb
    arm64: brine_1.0.0_arm64.deb
    x86_64: brine-1.0.0-1.x86_64.rpm
    aarch64: brine-1.0.0-1.aarch64.rpm
