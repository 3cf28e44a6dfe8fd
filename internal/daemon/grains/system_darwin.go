package grains

import (
	"context"

	"github.com/brinemesh/brine/internal/lang/value"
)

func systemGrains(ctx context.Context, _ bool) *value.Dict {
	// sysctl prints the names that it knows, and complains of the others on standard error.
	return macGrains(tool(ctx, "sw_vers"),
		tool(ctx, "sysctl", "kern.osrelease", "kern.version", "hw.machine", "hw.model", "hw.ncpu",
			"hw.memsize", "vm.swapusage", "machdep.cpu.brand_string", "machdep.cpu.features"))
}
