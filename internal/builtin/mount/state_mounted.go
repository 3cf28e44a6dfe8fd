package mount

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type mountedArgs struct {
	pointArg
	deviceArg
	FSType    string `arg:"fstype" doc:"the type of file system"`
	MakePoint bool   `arg:"mkmnt=False" doc:"make the mount point if it is missing"`
	columnArgs
	configArg
	Persist bool `arg:"persist=True" doc:"keep it in fstab"`
	Mount   bool `arg:"mount=True" doc:"mount it now"`
	userArg
	matchArg
	compareArgs
	_ function.Refused `arg:"bind_mount_copy_active_opts=False"`
	_ function.IgnoredKeywords
}

func (a mountedArgs) wanted() entry { return a.entry(a.Device, a.Name, a.FSType) }

func mounted(c *state.Call, a mountedArgs) (state.Plan, error) {
	e := a.wanted()
	if !filepath.IsAbs(e.name) || e.device == "" || e.fstype == "" {
		return state.Plan{}, function.BadArgument("it needs an absolute path as its name, a device and an fstype")
	}

	steps, err := a.mountSteps(c, e)
	if err != nil {
		return state.Plan{}, err
	}
	if a.Persist {
		persist, err := persistSteps(c, entryEdit{config: a.Config, entry: e, matchOn: a.MatchOn})
		if err != nil {
			return state.Plan{}, err
		}
		steps = append(steps, persist...)
	}
	return planSteps("The mount at "+e.name, "set up", steps), nil
}

// mountSteps returns the steps that get the entry mounted, or with mount=False only make its mount point.
func (a mountedArgs) mountSteps(c *state.Call, e entry) ([]step, error) {
	if !a.Mount {
		if !a.MakePoint || fileops.Exists(e.name) {
			return nil, nil
		}
		return []step{unreported(func() error { return makeMountPoint(c.Ctx, e.name, a.User) })}, nil
	}

	mountIt := func() error { return runMount(c.Ctx, e, a.MakePoint, a.User) }
	unmountIt := func() error { return runUnmount(c.Ctx, e.name, a.User) }
	remountIt := func() error { return runRemount(c.Ctx, e, a.User) }

	current, err := mountAt(e.name)
	if err != nil {
		return nil, err
	}
	if current == nil {
		return []step{reported("mount", value.True, mountIt)}, nil
	}

	same, err := a.sameDevice(c.Ctx, e, current)
	if err != nil {
		return nil, err
	}
	if !same {
		// In a test, an earlier state may yet make the device.
		if isLocalPath(e.device) && !fileops.Exists(e.device) && !c.Test {
			return nil, fmt.Errorf("%s does not exist, so %s stays mounted on %s", e.device, current.device, e.name)
		}
		note := fmt.Sprintf("Forced unmount because devices don't match. Wanted: %s, current: %s",
			e.device, current.device)
		return []step{reported("umount", value.Str(note), unmountIt), reported("mount", value.True, mountIt)}, nil
	}

	stale, err := a.changedOptions(c.Ctx, e, current)
	if err != nil || len(stale) == 0 {
		return nil, err
	}

	// Salt reports a remount under the key umount too.
	reason := value.Str(fmt.Sprintf(" because options (%s) changed", strings.Join(stale, ",")))
	if canRemount(e.fstype) {
		return []step{reported("umount", "Forced remount"+reason, remountIt)}, nil
	}
	return []step{reported("umount", "Forced unmount and mount"+reason, unmountIt), unreported(mountIt)}, nil
}

func canRemount(fstype string) bool {
	return !strings.HasPrefix(fstype, "nfs") && !strings.HasPrefix(fstype, "fuse") && fstype != "cvfs"
}

// changedOptions is staleOptions, with what fstab has for the mount point.
func (a mountedArgs) changedOptions(ctx context.Context, e entry, current *activeMount) ([]string, error) {
	entries, err := readEntries(a.Config)
	if err != nil {
		return nil, err
	}
	var recorded []string
	for _, other := range entries {
		if other.name == e.name && a.Persist {
			recorded = other.optionList()
		}
	}

	// A look-up that fails must not pass for another owner, and unmount the file system.
	for _, option := range e.optionList() {
		if err := ownerIn(ctx, option).Err(); err != nil {
			return nil, err
		}
	}
	return a.staleOptions(ctx, e, current, recorded), nil
}

// remounted is the plan for a watch that has fired.
func remounted(c *state.Call, a mountedArgs) (state.Plan, error) {
	e := a.wanted()
	if !a.Mount {
		return state.Unchanged(e.name + " is not to be mounted"), nil
	}

	return state.Change(e.name+" would be remounted", nil, func() (state.Report, error) {
		return state.Done(e.name+" was remounted", nil), runRemount(c.Ctx, e, a.User)
	}), nil
}
