// Package version says which brine this is, and which Salt it stands in for.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Salt is the Salt release whose behaviour brine follows. Formulas branch on it.
const Salt = "3006.0"

// stamp is set in a release build:
//
//	-ldflags "-X github.com/brinemesh/brine/internal/daemon/version.stamp=1.2.3"
var stamp string

// Brine returns brine's own version, or "dev" if the build recorded none.
func Brine() string {
	if stamp != "" {
		return stamp
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version[1:]
	}
	return "dev"
}

// SaltInfo returns Salt as the saltversioninfo grain has it.
func SaltInfo() *value.List { return value.NewList(value.Int(3006), value.Int(0)) }

// Information returns the versions of brine and its parts, by section.
func Information() *value.Dict {
	libraries := value.NewDict()
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, library := range build.Deps {
			libraries.Set(library.Path, value.Str(library.Version))
		}
	}

	brine := value.NewDict().Set("Brine", value.Str(Brine())).Set("Go", value.Str(runtime.Version()))
	system := value.NewDict().Set("system", value.Str(runtime.GOOS)).Set("machine", value.Str(runtime.GOARCH))
	return value.NewDict().
		Set("Salt Version", value.NewDict().Set("Salt", value.Str(Salt))).
		Set("Brine Version", brine).
		Set("Dependency Versions", libraries).
		Set("System Versions", system)
}

// Report returns Information as text, without a final newline.
func Report() string {
	var sections []string
	for title, section := range Information().All() {
		entries, _ := section.(*value.Dict)
		width := 0
		for name := range entries.All() {
			width = max(width, len(value.Text(name)))
		}

		lines := []string{value.Text(title) + ":"}
		for name, version := range entries.All() {
			lines = append(lines, fmt.Sprintf("    %*s: %s", width, value.Text(name), value.Text(version)))
		}
		sections = append(sections, strings.Join(lines, "\n"))
	}

	return strings.Join(sections, "\n\n")
}
