//go:build !linux && !windows && !darwin

package grains

import (
	"cmp"
	"context"
	"runtime"

	"github.com/brinemesh/brine/internal/lang/value"
)

func systemGrains(context.Context, bool) *value.Dict {
	kernel := cmp.Or(map[string]string{"freebsd": "FreeBSD"}[runtime.GOOS], runtime.GOOS)
	return texts("kernel", kernel, "os", kernel, "os_family", kernel, "cpuarch", runtime.GOARCH, "osarch",
		runtime.GOARCH).Set("num_cpus", value.Int(runtime.NumCPU()))
}
