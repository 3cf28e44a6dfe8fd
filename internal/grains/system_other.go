//go:build !linux

package grains

import (
	"cmp"
	"context"
	"runtime"

	"github.com/brinemesh/brine/internal/value"
)

func systemGrains(context.Context, bool) *value.Dict {
	kernel := cmp.Or(map[string]string{"darwin": "Darwin", "windows": "Windows", "freebsd": "FreeBSD"}[runtime.GOOS], runtime.GOOS)
	name := cmp.Or(map[string]string{"darwin": "MacOS"}[runtime.GOOS], kernel)
	arch := cmp.Or(map[string]string{"darwin/amd64": "x86_64", "windows/amd64": "AMD64", "windows/arm64": "ARM64"}[runtime.GOOS+"/"+runtime.GOARCH], runtime.GOARCH)
	return texts("kernel", kernel, "os", name, "os_family", name, "cpuarch", arch, "osarch", arch).Set("num_cpus", value.Int(runtime.NumCPU()))
}
