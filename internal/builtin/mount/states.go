package mount

import (
	"context"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "mount.mounted", Plan: state.With(mounted), OnWatch: state.With(remounted),
		Doc: "Keep a device mounted on a path, and in fstab.\n\n" +
			"Other options lead to a remount, as does a watch. Another device there is unmounted first.",
	},
	{
		Name: "mount.unmounted", Plan: state.With(unmounted),
		Doc: "Keep a path without a mount, or without that of one device.",
	},
	{Name: "mount.swap", Plan: state.With(swap), Doc: "Keep a swap device or file in use, and in fstab."},
	{Name: "mount.fstab_present", Plan: state.With(fstabPresent), Doc: "Keep a device's entry in fstab."},
	{
		Name: "mount.fstab_absent", Plan: state.With(fstabAbsent),
		Doc: "Keep a device's entry for a mount point out of fstab.",
	},
}

type unmountedArgs struct {
	pointArg
	Device string `arg:"device=None" doc:"act only on this device's mount and entry"`
	configArg
	Persist bool `arg:"persist=False" doc:"remove it from fstab too"`
	userArg
	_ function.IgnoredKeywords
}

func unmounted(c *state.Call, a unmountedArgs) (state.Plan, error) {
	found, err := a.isMounted(c.Ctx)
	if err != nil {
		return state.Plan{}, err
	}

	var steps []step
	if found {
		steps = append(steps, reported("umount", value.True, func() error { return runUnmount(c.Ctx, a.Name, a.User) }))
	}
	if a.Persist {
		removal, err := removalSteps(c, entryRemoval{config: a.Config, name: a.Name, device: a.Device}, "purged")
		if err != nil {
			return state.Plan{}, err
		}
		steps = append(steps, removal...)
	}
	return planSteps("The mount at "+a.Name, "removed", steps), nil
}

func (a unmountedArgs) isMounted(ctx context.Context) (bool, error) {
	current, err := mountAt(a.Name)
	if err != nil || current == nil {
		return false, err
	}
	if a.Device == "" {
		return true, nil
	}
	return current.hasDevice(ctx, a.Device)
}

type swapStateArgs struct {
	swapArgs
	Persist bool `arg:"persist=True" doc:"keep it in fstab"`
	configArg
}

func swap(c *state.Call, a swapStateArgs) (state.Plan, error) {
	area, err := swapAt(c.Ctx, a.Name)
	if err != nil && !c.Test { // in a test, an earlier state may yet make it
		return state.Plan{}, err
	}

	var steps []step
	if area == nil {
		steps = append(steps, func(changes *value.Dict) error {
			started, err := runSwapOn(c.Ctx, a.Name)
			changes.Update(started)
			return err
		})
	}
	if a.Persist {
		persist, err := a.persistSteps(c)
		if err != nil {
			return state.Plan{}, err
		}
		steps = append(steps, persist...)
	}
	return planSteps("The swap area "+a.Name, "set up", steps), nil
}

// persistSteps returns no step if fstab has the area, even under another name or with other options.
func (a swapStateArgs) persistSteps(c *state.Call) ([]step, error) {
	entries, err := readEntries(a.Config)
	if err != nil {
		return nil, err
	}

	path, _ := resolveDevice(c.Ctx, a.Name)
	for _, e := range entries {
		if e.fstype != "swap" {
			continue
		}
		if other, _ := resolveDevice(c.Ctx, e.device); other == path {
			return nil, nil
		}
	}

	wanted := entry{device: a.Name, name: "none", fstype: "swap"}.normalized()
	return persistSteps(c, entryEdit{config: a.Config, entry: wanted})
}

// fstabLineArgs pick a line of fstab.
type fstabLineArgs struct {
	Device string `arg:"name" doc:"the device"`
	Point  string `arg:"fs_file" doc:"the mount point"`
}

type fstabPresentArgs struct {
	fstabLineArgs
	FSType string           `arg:"fs_vfstype" doc:"the type of file system"`
	Opts   []string         `arg:"fs_mntops=defaults" doc:"the mount options, as a list or with commas between them"`
	Dump   int              `arg:"fs_freq=0" doc:"1 if dump is to back it up"`
	Pass   int              `arg:"fs_passno=0" doc:"its turn in the checks at boot, or 0 for none"`
	_      function.Refused `arg:"mount_by=None"`
	configArg
	Mount bool `arg:"mount=True" doc:"mount it too, if the entry is new"`
	matchArg
	Keep bool              `arg:"not_change=False" doc:"leave a line that matches as it is"`
	_    function.NoEffect `arg:"fs_mount=True" doc:"it is for AIX"`
}

func fstabPresent(c *state.Call, a fstabPresentArgs) (state.Plan, error) {
	e := columnArgs{Opts: a.Opts, Dump: a.Dump, Pass: a.Pass}.entry(a.Device, a.Point, a.FSType)
	edit := entryEdit{config: a.Config, entry: e, matchOn: a.MatchOn, keep: a.Keep}
	expected, err := edit.preview()
	if err != nil {
		return state.Plan{}, err
	}

	var steps []step
	if expected != outcomePresent {
		steps = append(steps, reported("persist", value.Str(expected), func() error {
			_, err := edit.write(&c.Call)
			return err
		}))
	}

	if expected == outcomeNew && a.Mount && e.fstype != "swap" {
		current, err := mountAt(e.name)
		if err != nil {
			return state.Plan{}, err
		}
		if current == nil {
			steps = append(steps, unreported(func() error { return runMount(c.Ctx, e, false, "") }))
		}
	}
	return planSteps("The entry for "+e.name, "written", steps), nil
}

type fstabAbsentArgs struct {
	fstabLineArgs
	_ function.Refused `arg:"mount_by=None"`
	configArg
}

func fstabAbsent(c *state.Call, a fstabAbsentArgs) (state.Plan, error) {
	steps, err := removalSteps(c, entryRemoval{config: a.Config, name: a.Point, device: a.Device}, "removed")
	return planSteps("The entry for "+a.Point, "removed", steps), err
}
