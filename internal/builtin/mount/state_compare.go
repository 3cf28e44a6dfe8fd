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
)

// compareArgs say how a mount is compared with the one that a state wants.
type compareArgs struct {
	DevicePatterns   []string    `arg:"device_name_regex=None" doc:"patterns for other names of the device, which lead to no unmount"`
	InvisibleOptions []string    `arg:"extra_mount_invisible_options=None" doc:"further options that the kernel does not report"`
	InvisibleKeys    []string    `arg:"extra_mount_invisible_keys=None" doc:"the same for options with a value, by what comes before the ="`
	IgnoredKeys      *value.Dict `arg:"extra_mount_ignore_fs_keys=None" doc:"maps a type of file system to a list of such keys"`
	Translations     *value.Dict `arg:"extra_mount_translate_options=None" doc:"maps an option to the way that the kernel spells it"`
	HiddenOpts       []string    `arg:"hidden_opts=None" doc:"options that the kernel does not report, as a list or with commas between them"`
}

// invisible holds the options, and the keys of options, that the kernel does not report as they were given.
const invisible = `_netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults delay_connect
	direct-io-mode fg group intr loop noauto nobootwait nofail nointr nonempty nouser owner password port private rbind
	reconnect remount retry rprivate rshared rslave secretfile shared slave soft transform_symlinks user users`

// opposites maps an option that the kernel never reports to the one whose absence shows it.
var opposites = map[string]string{
	"exec": "noexec", "suid": "nosuid", "dev": "nodev", "async": "sync",
	"atime": "noatime", "diratime": "nodiratime", "strictatime": "relatime",
}

// sameDevice reports whether what is mounted is the entry's device.
func (a compareArgs) sameDevice(ctx context.Context, e entry, current *activeMount) (bool, error) {
	for _, expression := range a.DevicePatterns {
		pattern, err := pyre.Compile(expression, 0)
		if err != nil {
			return false, function.BadArgument("device_name_regex: %v", err)
		}
		if match, err := pattern.Match(current.device); match != nil || err != nil {
			return true, err
		}
	}

	if e.isBind() {
		return current.isBindOf(e.device), nil
	}
	return current.hasDevice(ctx, e.device)
}

func (m *activeMount) isBindOf(source string) bool {
	original, sourceErr := os.Stat(source)
	target, targetErr := os.Stat(m.name)
	return sourceErr == nil && targetErr == nil && os.SameFile(original, target)
}

// hasDevice reports whether a mount is of a device, under any of its names.
func (m *activeMount) hasDevice(ctx context.Context, device string) (bool, error) {
	_, afterHelper, _ := strings.Cut(device, "#") // as in sshfs#host:
	wanted, err := resolveDevice(ctx, cmp.Or(afterHelper, device))
	if err != nil {
		return false, err
	}
	mounted, _ := resolveDevice(ctx, m.device)
	if strings.TrimRight(wanted, "/") == strings.TrimRight(mounted, "/") || m.isBindOf(wanted) {
		return true, nil
	}

	// The kernel may call the device /dev/root, or a loop device in front of a file.
	block := "/sys/dev/block/" + m.major + ":" + m.minor
	image, _ := os.ReadFile(block + "/loop/backing_file")
	return wanted == strings.TrimSpace(string(image)) || wanted == "/dev/"+filepath.Base(fileops.RealPath(block)), nil
}

// ownerIn returns the account that an option such as uid=ann names. For any other option it returns the zero Owner.
func ownerIn(ctx context.Context, option string) fileops.Owner {
	key, name, _ := strings.Cut(option, "=")
	switch key {
	case "uid":
		return fileops.Users.Find(ctx, value.Str(name))
	case "gid":
		return fileops.Groups.Find(ctx, value.Str(name))
	}
	return fileops.Owner{}
}

// kernelSpelling writes an option as the kernel reports it.
func (a compareArgs) kernelSpelling(ctx context.Context, option string) string {
	if translated, ok := a.Translations.Get(option); ok {
		return value.Text(translated)
	}

	key, text, _ := strings.Cut(option, "=")
	switch {
	case option == "tcp" || option == "udp":
		return "proto=" + option
	case text == "":
		return option
	case key == "nfsvers":
		key = "vers"
	case key == "mode":
		text = strings.TrimLeft(text, "0")
	case key == "size":
		text = inBytes(text)
	case key == "uid" || key == "gid":
		if owner := ownerIn(ctx, option); owner.Known() {
			text = strconv.Itoa(owner.ID)
		}
	}
	return key + "=" + text
}

// inBytes converts a size such as 4m. It returns any other text as it is.
func inBytes(size string) string {
	digits, suffix := size[:len(size)-1], size[len(size)-1:]
	unit := strings.Index("kmgt", strings.ToLower(suffix))
	n, err := strconv.ParseInt(digits, 10, 64)
	if unit < 0 || err != nil {
		return size
	}
	return strconv.FormatInt(n<<(10*(unit+1)), 10)
}

// staleOptions returns the options for which a mount must be redone. recorded holds what fstab has for it: only that
// shows an option that has been dropped, or a setting that the kernel does not report.
func (a compareArgs) staleOptions(ctx context.Context, e entry, current *activeMount, recorded []string) []string {
	hidden := slices.Concat(strings.Fields(invisible), a.InvisibleOptions, a.InvisibleKeys,
		strings.Split(strings.Join(a.HiddenOpts, ","), ","))
	ignored, _ := value.Sequence(a.IgnoredKeys.At(e.fstype))

	var shown []string
	for _, option := range current.allOptions() {
		shown = append(shown, a.kernelSpelling(ctx, option))
	}
	showsPrefix := func(prefix string) bool {
		return slices.ContainsFunc(shown, func(other string) bool { return strings.HasPrefix(other, prefix) })
	}

	// First the wanted options that are not in force.
	var stale []string
	for _, option := range e.optionList() {
		spelt := a.kernelSpelling(ctx, option)
		key, text, hasValue := strings.Cut(spelt, "=")
		cannotCompare := hasValue && (!showsPrefix(key+"=") || strings.HasSuffix(text, "%"))

		switch {
		case slices.Contains(shown, spelt):
		case slices.Contains(hidden, key), slices.Contains(hidden, option), value.Contains(ignored, value.Str(key)):
		case strings.HasPrefix(strings.ToLower(key), "x-"): // meant for other programs
		case opposites[option] != "" && !slices.Contains(shown, opposites[option]):
		case key == "vers" && showsPrefix(spelt+"."): // 4 is met by 4.2
		case cannotCompare && slices.Contains(recorded, option):
		default:
			stale = append(stale, option)
		}
	}

	// Then the switches that fstab had, and that are in force although no longer wanted.
	for _, option := range recorded {
		isSwitch := option != "rw" && option != "relatime" && !strings.Contains(option, "=")
		if isSwitch && slices.Contains(shown, option) && !slices.Contains(e.optionList(), option) {
			stale = append(stale, option)
		}
	}

	slices.Sort(stale)
	return stale
}
