version: "3"

vars:
  VERSION:
    sh: git describe --tags --always --dirty 2>/dev/null || echo dev

tasks:
  default:
    cmd: "{{shellQuote .TASK_EXE}} --list"
    silent: true

  build:
    desc: Build a static ./brine
    env:
      CGO_ENABLED: "0"
    cmd: go build -trimpath -ldflags "-X github.com/brinemesh/brine/internal/daemon/version.stamp={{trimPrefix "v" .VERSION}}" -o brine{{exeExt}} ./cmd/brine

  test:
    desc: Run all tests but the long ones; flags for go test follow --
    cmd: go test ./... {{.CLI_ARGS}}

  test:short:
    desc: Run the quick tests of single packages
    cmd: go test -short ./... {{.CLI_ARGS}}

  test:long:
    desc: Run all tests, with clusters, chaos, slow lines and, as root, conformance and whole systems
    env:
      BRINE_TEST_LONG: "1"
      CGO_ENABLED: "0"
    cmd: go test -timeout 30m ./... {{.CLI_ARGS}}

  test:windows:
    desc: Run the Windows build under Wine; needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32
    cmd: go test ./e2e/windows -v -count=1 -timeout 30m -wine {{.CLI_ARGS}}

  chaos:
    desc: Run the long chaos test in both modes; `-- -seed N` repeats a run's faults
    cmd: go test ./e2e/chaos -v -count=1 -timeout 30m -run '^TestChaos$' -faults 200 -seed 0 {{.CLI_ARGS}}

  fuzz:
    desc: Run each fuzz target in turn, for ten minutes or for TIME=30s
    cmd: |
      git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do
        go test "./${file%/*}" -run '^$' -fuzz "^$target\$" -fuzztime {{.TIME | default "10m"}} -fuzzminimizetime 200x || exit
      done

  reference:
    desc: Write docs/reference from the declarations of functions
    cmd: go test ./controller -run '^TestTheReferenceIsCurrent$' -update

  lint:
    desc: Run go vet and golangci-lint, and check that go.mod is tidy
    cmds:
      - go vet ./...
      - golangci-lint run ./...
      - go mod tidy -diff

  bench:
    desc: Measure fleets of real agents, state runs and the history; `-- -agents 1000` suits a small machine
    cmd: go test ./e2e/bench -run '^$' -bench . -skip Soak -timeout 2h {{.CLI_ARGS}}

  bench:soak:
    desc: Keep a fleet under mixed load for 30 minutes, and compare its memory and goroutines over that time
    cmd: go test ./e2e/bench -run '^$' -bench Soak -timeout 0 {{.CLI_ARGS}}

  bench:packages:
    desc: Run the benchmarks of single packages, one at a time
    cmd: go test -p 1 -run '^$' -bench . -benchmem ./agent/... ./bus/... ./cmd/... ./controller/... ./internal/... ./jobs/... ./targeting/... {{.CLI_ARGS}}

  release:
    desc: Write archives, packages and checksums to dist/; VERSION=v1.2.0 overrides the version from git, and `-- linux/amd64` names platforms
    cmd: bash packaging/release {{shellQuote .VERSION}} {{.CLI_ARGS}}
