package mount

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// invisible holds the options, and the keys of options, that the kernel does not report as they were given.
const invisible = `_netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults delay_connect direct-io-mode
	fg group intr loop noauto nobootwait nofail nointr nonempty nouser owner password port private rbind reconnect remount retry
	rprivate rshared rslave secretfile shared slave soft transform_symlinks user users`

func isBind(e Entry) bool {
	return slices.Contains(e.OptionList(), "bind") || slices.Contains(e.OptionList(), "rbind")
}

// sameDevice reports whether what is mounted is the entry's device.
func sameDevice(c *state.Call, e Entry, active *Active) (bool, error) {
	for _, expression := range c.Strings("device_name_regex") {
		pattern, err := pyre.Compile(expression, 0)
		if err != nil {
			return false, function.BadArgument("device_name_regex: %v", err)
		}
		if match, err := pattern.Match(active.Device); match != nil || err != nil {
			return true, err
		}
	}
	if isBind(e) {
		return isBoundAt(e.Device, active), nil
	}
	return holds(c.Ctx, active, e.Device)
}

func isBoundAt(source string, active *Active) bool {
	original, err := os.Stat(source)
	target, failure := os.Stat(active.Name)
	return err == nil && failure == nil && os.SameFile(original, target)
}

// holds reports whether a mount is of a device, under any of its names.
func holds(ctx context.Context, active *Active, device string) (bool, error) {
	_, afterHelper, _ := strings.Cut(device, "#") // as in sshfs#host:
	wanted, err := Resolve(ctx, cmp.Or(afterHelper, device))
	if err != nil {
		return false, err
	}
	mounted, _ := Resolve(ctx, active.Device)
	// The kernel may call the device /dev/root, or a loop device in front of a file.
	block := "/sys/dev/block/" + active.Major + ":" + active.Minor
	image, _ := os.ReadFile(block + "/loop/backing_file")
	return strings.TrimRight(wanted, "/") == strings.TrimRight(mounted, "/") || isBoundAt(wanted, active) ||
		wanted == strings.TrimSpace(string(image)) || wanted == "/dev/"+filepath.Base(fileops.RealPath(block)), nil
}

// ownerIn returns the account that an option such as uid=ann names. For any other option, none is given.
func ownerIn(c *state.Call, option string) fileops.Owner {
	switch key, name, _ := strings.Cut(option, "="); key {
	case "uid":
		return fileops.Users.Find(c.Ctx, value.Str(name))
	case "gid":
		return fileops.Groups.Find(c.Ctx, value.Str(name))
	}
	return fileops.Owner{}
}

// spell writes an option as the kernel reports it.
func spell(c *state.Call, option string) string {
	if translated, ok := c.Dict("extra_mount_translate_options").Get(option); ok {
		return value.Text(translated)
	}
	key, text, hasValue := strings.Cut(option, "=")
	switch {
	case option == "tcp" || option == "udp":
		return "proto=" + option
	case !hasValue || text == "":
		return option
	case key == "nfsvers":
		key = "vers"
	case key == "mode":
		text = strings.TrimLeft(text, "0")
	case key == "uid" || key == "gid":
		if owner := ownerIn(c, option); owner.Known() {
			text = strconv.Itoa(owner.ID)
		}
	case key == "size":
		if unit := strings.Index("kmgt", strings.ToLower(text[len(text)-1:])); unit >= 0 {
			if n, err := strconv.ParseInt(text[:len(text)-1], 10, 64); err == nil {
				text = strconv.FormatInt(n<<(10*(unit+1)), 10)
			}
		}
	}
	return key + "=" + text
}

// staleOptions returns the options for which a mount must be redone. recorded
// holds what fstab has for it: the only witness of an option that has been
// dropped, and of a setting that the kernel keeps to itself.
func staleOptions(c *state.Call, e Entry, active *Active, recorded []string) (stale []string) {
	hidden := slices.Concat(strings.Fields(invisible), c.Strings("extra_mount_invisible_options"), c.Strings("extra_mount_invisible_keys"),
		strings.Split(strings.Join(c.Strings("hidden_opts"), ","), ","))
	ignored, _ := value.Sequence(c.Dict("extra_mount_ignore_fs_keys").At(e.Type))
	var shown []string
	for _, option := range slices.Concat(active.Options, active.SuperOptions[1:]) {
		shown = append(shown, spell(c, option))
	}
	opposites := map[string]string{"exec": "noexec", "suid": "nosuid", "dev": "nodev", "async": "sync", "atime": "noatime", "diratime": "nodiratime", "strictatime": "relatime"}
	for _, option := range e.OptionList() {
		spelt := spell(c, option)
		key, text, hasValue := strings.Cut(spelt, "=")
		keyShown := slices.ContainsFunc(shown, func(other string) bool { return strings.HasPrefix(other, key+"=") })
		switch {
		case slices.Contains(shown, spelt), slices.Contains(hidden, key), slices.Contains(hidden, option), value.Contains(ignored, value.Str(key)):
		case strings.HasPrefix(strings.ToLower(key), "x-"):
		case opposites[option] != "" && !slices.Contains(shown, opposites[option]):
		case key == "vers" && slices.ContainsFunc(shown, func(other string) bool { return strings.HasPrefix(other, spelt+".") }):
		case hasValue && (!keyShown || strings.HasSuffix(text, "%")) && slices.Contains(recorded, option):
		default:
			stale = append(stale, option)
		}
	}
	for _, option := range recorded {
		if option != "rw" && option != "relatime" && !strings.Contains(option, "=") && slices.Contains(shown, option) && !slices.Contains(e.OptionList(), option) {
			stale = append(stale, option)
		}
	}
	slices.Sort(stale)
	return stale
}
