package mount

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// activeSwaps describes each swap area that is in use, by its path.
func activeSwaps() (*value.Dict, error) {
	text, err := os.ReadFile("/proc/swaps")
	if err != nil {
		return nil, err
	}

	all := value.NewDict()
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) >= 5 && fields[0] != "Filename" {
			all.Set(unescape(fields[0]), record.Of("type size used priority", record.Text, fields[1:]...))
		}
	}
	return all, nil
}

// swapAt describes a swap area, or returns nil if it is not in use.
func swapAt(ctx context.Context, name string) (*value.Dict, error) {
	path, err := resolveDevice(ctx, name)
	if err != nil {
		return nil, err
	}

	all, err := activeSwaps()
	area, _ := all.At(path).(*value.Dict)
	return area, err
}

// runSwapOn starts to use a swap area, and describes it.
func runSwapOn(ctx context.Context, name string, options ...string) (*value.Dict, error) {
	if _, err := systool.Run(ctx, slices.Concat([]string{"swapon"}, options, []string{"--", name})...); err != nil {
		return nil, err
	}

	area, err := swapAt(ctx, name)
	if err == nil && area == nil {
		return nil, fmt.Errorf("swapon succeeded, but the kernel does not list %s", name)
	}
	return area, err
}

func swaps(*function.Call) (value.Value, error) { return activeSwaps() }

type swapArgs struct {
	Name string `arg:"name" doc:"the swap device or file, or a tag such as UUID=…"`
}

type swapOnArgs struct {
	swapArgs
	Priority function.Opt[int] `arg:"priority=None" doc:"its rank; the kernel fills higher ones first"`
}

func swapOn(c *function.Call, a swapOnArgs) (value.Value, error) {
	area, err := swapAt(c.Ctx, a.Name)
	if err != nil {
		return nil, err
	}
	if area != nil {
		return value.NewDict().Set("stats", area).Set("new", value.False), nil
	}

	var options []string
	if a.Priority.Set {
		options = []string{"-p", strconv.Itoa(a.Priority.Value)}
	}
	area, err = runSwapOn(c.Ctx, a.Name, options...)
	if err != nil {
		return nil, err
	}
	return value.NewDict().Set("stats", area).Set("new", value.True), nil
}

func swapOff(c *function.Call, a swapArgs) (value.Value, error) {
	area, err := swapAt(c.Ctx, a.Name)
	if err != nil || area == nil {
		return value.None, err
	}

	_, err = systool.Run(c.Ctx, "swapoff", "--", a.Name)
	return value.True, err
}
