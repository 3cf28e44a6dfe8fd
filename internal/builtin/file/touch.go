package file

import (
	"math"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var touchFunctions = []function.Function{
	{Name: "file.touch", Run: function.With(touch), Doc: "Set a file's times, and make it if it is missing."},
}

var touchStates = []state.Function{{
	Name: "file.touch", Plan: state.With(touchState),
	Doc: "Set a file's times on every run, and make it if it is missing.",
}}

type touchArgs struct {
	Name     string                `arg:"name" doc:"the file"`
	Accessed function.Opt[float64] `arg:"atime=None" doc:"when it was read, in seconds since 1970, if not now"`
	Modified function.Opt[float64] `arg:"mtime=None" doc:"when it was modified, in seconds since 1970, if not now"`
}

func (a touchArgs) apply(path string) error {
	return fileops.Touch(path, timeOrNow(a.Accessed), timeOrNow(a.Modified))
}

func timeOrNow(seconds function.Opt[float64]) time.Time {
	if !seconds.Set {
		return time.Now()
	}
	whole, fraction := math.Modf(seconds.Value)
	return time.Unix(int64(whole), int64(fraction*1e9))
}

func touch(c *function.Call, a touchArgs) (value.Value, error) {
	return succeeded(a.apply(expand(c, a.Name)))
}

type touchStateArgs struct {
	touchArgs
	makedirsArg
}

func touchState(c *state.Call, a touchStateArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	old, err := fileops.LookBehind(path)
	if err != nil {
		return state.Plan{}, err
	}

	touching := step{
		will: "Times set to be updated on " + path, did: "Updated times on " + path, made: change("touched", path),
	}
	if old == nil {
		touching = step{
			will: "File " + path + " is set to be created",
			did:  "Created empty file " + path,
			made: change("new", path),
		}
	}
	touching.predicted = touching.made

	return touching.by(func() error {
		if err := a.ensureParent(path, fileops.Perms{}); err != nil {
			return err
		}
		return a.apply(path)
	})
}
