// Package mount mounts file systems, turns swap on and off, and edits fstab.
package mount

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "mount.active", Params: "extended:bool=False", Platforms: function.Linux, ReadOnly: true, OldRun: active, Doc: "Describe what is mounted, by mount point.\n\nextended adds the kernel's ids, and each device's UUID and label."},
	{Name: "mount.fstab", Params: "config:str='/etc/fstab'", Platforms: function.Linux, ReadOnly: true, OldRun: fstab, Doc: "Return the entries of fstab, by mount point."},
	{Name: "mount.is_mounted", Params: "name:str", Platforms: function.Linux, ReadOnly: true, OldRun: isMounted, Doc: "Report whether something is mounted on a path."},
	{Name: "mount.mount", Params: "name:str, device:str=None, mkmnt:bool=False, fstype:str='', opts:list='defaults', user:str=None, !util='mount'", Platforms: function.Linux, OldRun: mount,
		Doc: "Mount a device on a path, or without a device what fstab has for the path."},
	{Name: "mount.remount", Params: "name:str, device:str, mkmnt:bool=False, fstype:str='', opts:list='defaults', user:str=None", Platforms: function.Linux, OldRun: remount,
		Doc: "Give a mounted file system new options, or mount it if it is not."},
	{Name: "mount.rm_fstab", Params: "name:str, device:str, config:str='/etc/fstab'", Platforms: function.Linux, OldRun: removeFromFstab, Doc: "Remove a device's entry for a mount point from fstab."},
	{Name: "mount.set_fstab", Platforms: function.Linux, OldRun: setInFstab, Doc: "Add or update an entry of fstab, and return new, change or present.",
		Params: "name:str, device:str, fstype:str, opts:list='defaults', dump:int=0, pass_num:int=0, config:str='/etc/fstab', test:bool=False, match_on:list='auto', not_change:bool=False, **kwargs"},
	{Name: "mount.swapoff", Params: "name:str", Platforms: function.Linux, OldRun: swapOff, Doc: "Stop using a swap area. It returns None if it was not in use."},
	{Name: "mount.swapon", Params: "name:str, priority:int=None", Platforms: function.Linux, OldRun: swapOn, Doc: "Start to use a swap area."},
	{Name: "mount.swaps", Platforms: function.Linux, ReadOnly: true, OldRun: swaps, Doc: "Describe each swap area that is in use."},
	{Name: "mount.umount", Params: "name:str, device:str=None, user:str=None, !util='mount'", Platforms: function.Linux, OldRun: unmount, Doc: "Unmount what is mounted on a path."},
}

// EntryOf reads an entry from the arguments name, device, fstype and opts, and from dump and pass_num if they are declared.
func EntryOf(args *function.Args) Entry {
	e := Entry{Device: args.Str("device"), Name: args.Str("name"), Type: args.Str("fstype"), Options: strings.Join(args.Strings("opts"), ",")}
	if args.Declares("dump") {
		e.Dump, e.Pass = args.Int("dump"), args.Int("pass_num")
	}
	return e.Normal()
}

func active(c *function.Call) (value.Value, error) {
	mounts, err := allActive()
	all, tags := value.NewDict(), value.None
	if c.Bool("extended") {
		tags, _ = c.Invoke("disk.blkid", nil, nil) // without blkid, no device has tags
	}
	for _, m := range mounts {
		described := record.Of("device alt_device fstype", record.Text, m.Device, m.Device, m.Type)
		if all.Set(m.Name, described); !c.Bool("extended") {
			described.Set("opts", value.StrList(slices.Concat(m.Options, m.SuperOptions[1:])))
			continue
		}
		device, _ := value.Step(tags, m.Device)
		uuid, _ := value.Step(device, "UUID")
		label, _ := value.Step(device, "LABEL")
		described.Update(record.Of("mountid parentid major minor root", record.Text, m.ID, m.ParentID, m.Major, m.Minor, m.Root)).
			Set("opts", value.StrList(m.Options)).Set("superopts", value.StrList(m.SuperOptions)).Set("device_uuid", uuid).Set("device_label", label)
	}
	return all, err
}

func fstab(c *function.Call) (value.Value, error) {
	entries, err := Entries(c.Str("config"))
	all := value.NewDict()
	for _, e := range entries {
		for all.Has(e.Name) {
			e.Name += "_"
		}
		all.Set(e.Name, record.Of("device fstype", record.Text, e.Device, e.Type).Set("opts", value.StrList(e.OptionList())).
			Update(record.Of("dump pass", record.Text, strconv.Itoa(e.Dump), strconv.Itoa(e.Pass))))
	}
	return all, err
}

func isMounted(c *function.Call) (value.Value, error) {
	m, err := At(c.Str("name"))
	return value.Bool(m != nil), err
}

func mount(c *function.Call) (value.Value, error) {
	return value.True, Mount(c.Ctx, EntryOf(&c.Args), c.Bool("mkmnt"), c.Str("user"))
}

func remount(c *function.Call) (value.Value, error) {
	if m, err := At(c.Str("name")); err != nil {
		return value.None, err
	} else if m == nil {
		return mount(c)
	}
	return value.True, Remount(c.Ctx, EntryOf(&c.Args), c.Str("user"))
}

func unmount(c *function.Call) (value.Value, error) {
	if m, err := At(c.Str("name")); m == nil {
		return value.Str(c.Str("name") + " does not have anything mounted"), err
	}
	return value.True, Unmount(c.Ctx, cmp.Or(c.Str("device"), c.Str("name")), c.Str("user"))
}

func setInFstab(c *function.Call) (value.Value, error) {
	outcome, err := SetEntry(c.Str("config"), EntryOf(&c.Args), c.Strings("match_on"), c.Bool("not_change"), c.Bool("test"))
	return value.Str(outcome), err
}

func removeFromFstab(c *function.Call) (value.Value, error) {
	_, err := RemoveEntry(c.Str("config"), c.Str("name"), c.Str("device"), false)
	return value.True, err
}

func swaps(*function.Call) (value.Value, error) { return Swaps() }

func swapOn(c *function.Call) (value.Value, error) {
	area, err := SwapAt(c.Ctx, c.Str("name"))
	isNew := area == nil
	if isNew && err == nil {
		var options []string
		if c.Has("priority") {
			options = []string{"-p", strconv.Itoa(c.Int("priority"))}
		}
		area, err = SwapOn(c.Ctx, c.Str("name"), options...)
	}
	return value.NewDict().Set("stats", area).Set("new", value.Bool(isNew)), err
}

func swapOff(c *function.Call) (value.Value, error) {
	if area, err := SwapAt(c.Ctx, c.Str("name")); area == nil {
		return value.None, err
	}
	_, err := systool.Run(c.Ctx, "swapoff", "--", c.Str("name"))
	return value.True, err
}
