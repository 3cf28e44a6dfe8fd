package mount

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "mount.mounted", Platforms: function.Linux, OldPlan: mounted, OldOnWatch: remounted,
		Params: "name:str, device:str, fstype:str, mkmnt:bool=False, opts:list='defaults', dump:int=0, pass_num:int=0, config:str='/etc/fstab', persist:bool=True, mount:bool=True, " +
			"user:str=None, match_on:list='auto', device_name_regex:list=None, extra_mount_invisible_options:list=None, extra_mount_invisible_keys:list=None, " +
			"extra_mount_ignore_fs_keys:dict=None, extra_mount_translate_options:dict=None, hidden_opts:list=None, !bind_mount_copy_active_opts=False, **kwargs",
		Doc: "Keep a device mounted on a path, and in fstab.\n\nOther options lead to a remount, as does a watch. Another device there is unmounted first, unless it matches device_name_regex. " +
			"hidden_opts names options that the kernel does not report."},
	{Name: "mount.unmounted", Params: "name:str, device:str=None, config:str='/etc/fstab', persist:bool=False, user:str=None, **kwargs", Platforms: function.Linux, OldPlan: unmounted,
		Doc: "Keep a path without a mount, or without that of one device.\n\npersist removes it from fstab too."},
	{Name: "mount.swap", Params: "name:str, persist:bool=True, config:str='/etc/fstab'", Platforms: function.Linux, OldPlan: swap, Doc: "Keep a swap device or file in use, and in fstab."},
	{Name: "mount.fstab_present", Platforms: function.Linux, OldPlan: fstabPresent, Doc: "Keep an entry in fstab for the device that is the state's name.\n\nA new entry is mounted too, unless mount is False.",
		Params: "name:str, fs_file:str, fs_vfstype:str, fs_mntops:list='defaults', fs_freq:int=0, fs_passno:int=0, !mount_by=None, config:str='/etc/fstab', mount:bool=True, " +
			"match_on:list='auto', not_change:bool=False, ~fs_mount=True(it is for AIX)"},
	{Name: "mount.fstab_absent", Params: "name:str, fs_file:str, !mount_by=None, config:str='/etc/fstab'", Platforms: function.Linux, OldPlan: fstabAbsent, Doc: "Keep a device's entry for a mount point out of fstab."},
}

func mounted(c *state.Call) (state.Plan, error) {
	e := EntryOf(&c.Args)
	if !filepath.IsAbs(e.Name) || e.Device == "" || e.Type == "" {
		return state.Plan{}, function.BadArgument("it needs an absolute path as its name, a device and an fstype")
	}
	return rehearse.Plan("The mount at "+e.Name, "set up", func(dry bool) (changes *value.Dict, err error) {
		changes = value.NewDict()
		if c.Bool("mount") {
			err = keepMounted(c, e, dry, changes)
		} else if c.Bool("mkmnt") && !fileops.Exists(e.Name) {
			if dry {
				return changes.Set("mkmnt", value.True), nil
			}
			err = MakeFolder(c.Ctx, e.Name, c.Str("user"))
		}
		if err != nil || !c.Bool("persist") {
			return changes, err
		}
		outcome, err := SetEntry(c.Str("config"), e, c.Strings("match_on"), false, dry)
		return changes.Update(rehearse.If(err == nil && outcome != Present, "persist", value.Str(strings.Replace(outcome, Change, "update", 1)))), err
	})
}

// keepMounted notes each step in changes once it has succeeded.
func keepMounted(c *state.Call, e Entry, dry bool, changes *value.Dict) error {
	user := c.Str("user")
	do := func(key string, note value.Value, act func() error) (err error) {
		if !dry {
			err = act()
		}
		changes.Update(rehearse.If(err == nil, key, note))
		return err
	}
	mountIt := func() error { return Mount(c.Ctx, e, c.Bool("mkmnt"), user) }
	unmountIt := func() error { return Unmount(c.Ctx, e.Name, user) }
	active, err := At(e.Name)
	if err != nil {
		return err
	} else if active == nil {
		return do("mount", value.True, mountIt)
	}
	if same, err := sameDevice(c, e, active); err != nil {
		return err
	} else if !same {
		if strings.HasPrefix(e.Device, "/") && !strings.HasPrefix(e.Device, "//") && !fileops.Exists(e.Device) && !c.Test {
			return fmt.Errorf("%s does not exist, so %s stays mounted on %s", e.Device, active.Device, e.Name)
		}
		note := fmt.Sprintf("Forced unmount because devices don't match. Wanted: %s, current: %s", e.Device, active.Device)
		if err := do("umount", value.Str(note), unmountIt); err != nil {
			return err
		}
		return do("mount", value.True, mountIt)
	}
	entries, err := Entries(c.Str("config"))
	var recorded []string
	for _, other := range entries {
		if other.Name == e.Name && c.Bool("persist") {
			recorded = other.OptionList()
		}
	}

	// A look-up that fails must not pass for another owner, and unmount the file system.
	for _, option := range e.OptionList() {
		err = cmp.Or(err, ownerIn(c, option).Err())
	}
	stale := staleOptions(c, e, active, recorded)
	if err != nil || len(stale) == 0 {
		return err
	}
	reason := fmt.Sprintf(" because options (%s) changed", strings.Join(stale, ","))
	if !strings.HasPrefix(e.Type, "nfs") && !strings.HasPrefix(e.Type, "fuse") && e.Type != "cvfs" {
		return do("umount", value.Str("Forced remount"+reason), func() error { return Remount(c.Ctx, e, user) })
	}
	if err := do("umount", value.Str("Forced unmount and mount"+reason), unmountIt); err != nil || dry {
		return err
	}
	return mountIt()
}

func remounted(c *state.Call) (state.Plan, error) {
	e := EntryOf(&c.Args)
	if !c.Bool("mount") {
		return state.Unchanged(e.Name + " is not to be mounted"), nil
	}
	return state.Change(e.Name+" would be remounted", nil, func() (state.Report, error) {
		return state.Done(e.Name+" was remounted", nil), Remount(c.Ctx, e, c.Str("user"))
	}), nil
}

func unmounted(c *state.Call) (state.Plan, error) {
	name, device := c.Str("name"), c.Str("device")
	return rehearse.Plan("The mount at "+name, "removed", func(dry bool) (*value.Dict, error) {
		active, err := At(name)
		found := active != nil
		if found && device != "" {
			found, err = holds(c.Ctx, active, device)
		}
		if err == nil && found && !dry {
			err = Unmount(c.Ctx, name, c.Str("user"))
		}
		changes := rehearse.If(found && err == nil, "umount", value.True)
		if err != nil || !c.Bool("persist") {
			return changes, err
		}
		purged, err := RemoveEntry(c.Str("config"), name, device, dry)
		return changes.Update(rehearse.If(purged, "persist", value.Str("purged"))), err
	})
}

func swap(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	return rehearse.Plan("The swap area "+name, "set up", func(dry bool) (*value.Dict, error) {
		changes := value.NewDict()
		area, err := SwapAt(c.Ctx, name)
		if area == nil && dry {
			return changes.Set("swap", value.True), nil // an earlier state may yet make it
		} else if area == nil && err == nil {
			changes, err = SwapOn(c.Ctx, name)
		}
		if err != nil || !c.Bool("persist") {
			return changes, err
		}
		// An entry under another of the area's names, or with options of its own, will do.
		entries, err := Entries(c.Str("config"))
		path, _ := Resolve(c.Ctx, name)
		if err != nil || slices.ContainsFunc(entries, func(e Entry) bool {
			if e.Type != "swap" {
				return false
			}
			other, _ := Resolve(c.Ctx, e.Device)
			return other == path
		}) {
			return changes, err
		}
		outcome, err := SetEntry(c.Str("config"), Entry{Device: name, Name: "none", Type: "swap"}.Normal(), nil, false, dry)
		return changes.Update(rehearse.If(err == nil, "persist", value.Str(strings.Replace(outcome, Change, "update", 1)))), err
	})
}

func fstabPresent(c *state.Call) (state.Plan, error) {
	e := Entry{
		Device: c.Str("name"), Name: c.Str("fs_file"), Type: c.Str("fs_vfstype"),
		Options: strings.Join(c.Strings("fs_mntops"), ","), Dump: c.Int("fs_freq"), Pass: c.Int("fs_passno"),
	}.Normal()
	return rehearse.Plan("The entry for "+e.Name, "written", func(dry bool) (*value.Dict, error) {
		outcome, err := SetEntry(c.Str("config"), e, c.Strings("match_on"), c.Bool("not_change"), dry)
		changes := rehearse.If(err == nil && outcome != Present, "persist", value.Str(outcome))
		if err != nil || dry || outcome != New || !c.Bool("mount") || e.Type == "swap" {
			return changes, err
		}
		if active, err := At(e.Name); active != nil || err != nil {
			return changes, err
		}
		return changes, Mount(c.Ctx, e, false, "")
	})
}

func fstabAbsent(c *state.Call) (state.Plan, error) {
	return rehearse.Plan("The entry for "+c.Str("fs_file"), "removed", func(dry bool) (*value.Dict, error) {
		removed, err := RemoveEntry(c.Str("config"), c.Str("fs_file"), c.Str("name"), dry)
		return rehearse.If(removed, "persist", value.Str("removed")), err
	})
}
