package mount

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "mount.active", Run: function.With(active), ReadOnly: true,
		Doc: "Describe what is mounted, by mount point.",
	},
	{
		Name: "mount.fstab", Run: function.With(fstab), ReadOnly: true,
		Doc: "Return the entries of fstab, by mount point.",
	},
	{
		Name: "mount.is_mounted", Run: function.With(isMounted), ReadOnly: true,
		Doc: "Report whether something is mounted on a path.",
	},
	{
		Name: "mount.mount", Run: function.With(mount, function.Default("device", value.None)),
		Doc: "Mount a device on a path, or without a device what fstab has for the path.",
	},
	{
		Name: "mount.remount", Run: function.With(remount),
		Doc: "Give a mounted file system new options, or mount it if it is not.",
	},
	{Name: "mount.umount", Run: function.With(unmount), Doc: "Unmount what is mounted on a path."},
	{
		Name: "mount.set_fstab", Run: function.With(setInFstab),
		Doc: "Add or update an entry of fstab, and return new, change or present.",
	},
	{
		Name: "mount.rm_fstab", Run: function.With(removeFromFstab),
		Doc: "Remove a device's entry for a mount point from fstab.",
	},
	{Name: "mount.swaps", Run: function.Plain(swaps), ReadOnly: true, Doc: "Describe each swap area that is in use."},
	{Name: "mount.swapon", Run: function.With(swapOn), Doc: "Start to use a swap area."},
	{
		Name: "mount.swapoff", Run: function.With(swapOff),
		Doc: "Stop using a swap area. It returns None if it was not in use.",
	},
}

// These are the arguments that several functions and states share.
type (
	pointArg struct {
		Name string `arg:"name" doc:"the mount point"`
	}
	deviceArg struct {
		Device string `arg:"device" doc:"a device's path, a tag such as UUID=…, a share, or the folder of a bind mount"`
	}
	configArg struct {
		Config string `arg:"config=/etc/fstab" doc:"the file to use as fstab"`
	}
	userArg struct {
		User string `arg:"user=None" doc:"the user who runs mount and umount, and owns a new mount point"`
	}
	matchArg struct {
		MatchOn []string `arg:"match_on=auto" doc:"the fields that pick the line to replace: auto, or any of device, name, fstype, opts, dump and pass_num"`
	}
	// columnArgs are the last three columns of fstab.
	columnArgs struct {
		Opts []string `arg:"opts=defaults" doc:"the mount options, as a list or with commas between them"`
		Dump int      `arg:"dump=0" doc:"1 if dump is to back it up"`
		Pass int      `arg:"pass_num=0" doc:"its turn in the checks at boot, or 0 for none"`
	}
)

func (a columnArgs) entry(device, name, fstype string) entry {
	options := strings.Join(a.Opts, ",")
	return entry{device: device, name: name, fstype: fstype, options: options, dump: a.Dump, pass: a.Pass}.normalized()
}

type activeArgs struct {
	Extended bool `arg:"extended=False" doc:"add the kernel's ids, and each device's UUID and label"`
}

func active(c *function.Call, a activeArgs) (value.Value, error) {
	mounts, err := activeMounts()
	if err != nil {
		return nil, err
	}
	tags := value.None
	if a.Extended {
		tags, _ = c.Invoke("disk.blkid", nil, nil) // without blkid, no device has tags
	}

	all := value.NewDict()
	for _, m := range mounts {
		described := record.Of("device alt_device fstype", record.Text, m.device, m.device, m.fstype)
		if a.Extended {
			described.Update(m.details(tags))
		} else {
			described.Set("opts", value.StrList(m.allOptions()))
		}
		all.Set(m.name, described)
	}
	return all, nil
}

// details returns what the argument extended adds. tags is the result of disk.blkid.
func (m *activeMount) details(tags value.Value) *value.Dict {
	own, _ := value.Step(tags, m.device)
	uuid, _ := value.Step(own, "UUID")
	label, _ := value.Step(own, "LABEL")

	return record.Of("mountid parentid major minor root", record.Text, m.id, m.parentID, m.major, m.minor, m.root).
		Set("opts", value.StrList(m.options)).
		Set("superopts", value.StrList(m.superOptions)).
		Set("device_uuid", uuid).
		Set("device_label", label)
}

func fstab(_ *function.Call, a configArg) (value.Value, error) {
	entries, err := readEntries(a.Config)
	if err != nil {
		return nil, err
	}

	all := value.NewDict()
	for _, e := range entries {
		// Salt tells the entries of one mount point apart by underscores.
		for all.Has(e.name) {
			e.name += "_"
		}
		all.Set(e.name, record.Of("device fstype", record.Text, e.device, e.fstype).
			Set("opts", value.StrList(e.optionList())).
			Update(record.Of("dump pass", record.Text, strconv.Itoa(e.dump), strconv.Itoa(e.pass))))
	}
	return all, nil
}

func isMounted(_ *function.Call, a pointArg) (value.Value, error) {
	m, err := mountAt(a.Name)
	return value.Bool(m != nil), err
}

type remountArgs struct {
	pointArg
	deviceArg
	MakePoint bool     `arg:"mkmnt=False" doc:"make the mount point if it is missing"`
	FSType    string   `arg:"fstype=" doc:"the type of file system; by default, mount finds it out"`
	Opts      []string `arg:"opts=defaults" doc:"the mount options, as a list or with commas between them"`
	userArg
}

func (a remountArgs) entry() entry { return columnArgs{Opts: a.Opts}.entry(a.Device, a.Name, a.FSType) }

type mountArgs struct {
	remountArgs
	_ function.Refused `arg:"util=mount"`
}

func mount(c *function.Call, a mountArgs) (value.Value, error) {
	return value.True, runMount(c.Ctx, a.entry(), a.MakePoint, a.User)
}

func remount(c *function.Call, a remountArgs) (value.Value, error) {
	m, err := mountAt(a.Name)
	if err != nil {
		return nil, err
	}

	if m == nil {
		return value.True, runMount(c.Ctx, a.entry(), a.MakePoint, a.User)
	}
	return value.True, runRemount(c.Ctx, a.entry(), a.User)
}

type unmountArgs struct {
	pointArg
	Device string `arg:"device=None" doc:"what umount is given in place of the mount point"`
	userArg
	_ function.Refused `arg:"util=mount"`
}

func unmount(c *function.Call, a unmountArgs) (value.Value, error) {
	m, err := mountAt(a.Name)
	if err != nil {
		return nil, err
	}

	if m == nil {
		return value.Str(a.Name + " does not have anything mounted"), nil
	}
	return value.True, runUnmount(c.Ctx, cmp.Or(a.Device, a.Name), a.User)
}

type setFstabArgs struct {
	pointArg
	deviceArg
	FSType string `arg:"fstype" doc:"the type of file system"`
	columnArgs
	configArg
	Test bool `arg:"test=False" doc:"only say what would happen"`
	matchArg
	Keep bool `arg:"not_change=False" doc:"leave a line that matches as it is"`
	_    function.IgnoredKeywords
}

func setInFstab(c *function.Call, a setFstabArgs) (value.Value, error) {
	edit := entryEdit{config: a.Config, entry: a.entry(a.Device, a.Name, a.FSType), matchOn: a.MatchOn, keep: a.Keep}
	if a.Test {
		result, err := edit.preview()
		return value.Str(result), err
	}

	result, err := edit.write(c)
	return value.Str(result), err
}

type removeFstabArgs struct {
	pointArg
	deviceArg
	configArg
}

func removeFromFstab(c *function.Call, a removeFstabArgs) (value.Value, error) {
	_, err := entryRemoval{config: a.Config, name: a.Name, device: a.Device}.write(c)
	return value.True, err
}
