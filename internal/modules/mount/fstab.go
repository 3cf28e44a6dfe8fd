package mount

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

// Entry is a line of fstab. Its fields hold plain text, without octal escapes.
type Entry struct {
	Device, Name, Type, Options string
	Dump, Pass                  int
}

// What SetEntry did, in Salt's words.
const (
	Present = "present"
	New     = "new"
	Change  = "change"
)

// unescape also reads a backslash before a space, which Salt's trees write.
func unescape(field string) string {
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#", `\ `, " ").Replace(field)
}

func escape(field string) string {
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(field)
}

// Normal returns the entry as it would be read back from the file.
func (e Entry) Normal() Entry {
	e.Device, e.Name, e.Type, e.Options = unescape(e.Device), unescape(e.Name), unescape(e.Type), unescape(cmp.Or(e.Options, "defaults"))
	if strings.HasPrefix(e.Name, "/") {
		e.Name = filepath.Clean(e.Name)
	}
	return e
}

func parseEntry(line string) (e Entry, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < 3 || fields[0][0] == '#' {
		return e, false
	}
	fields = append(fields, "", "", "")
	e = Entry{Device: fields[0], Name: fields[1], Type: fields[2], Options: fields[3]}
	e.Dump, _ = strconv.Atoi(fields[4])
	e.Pass, _ = strconv.Atoi(fields[5])
	return e.Normal(), true
}

func (e Entry) String() string {
	device := escape(e.Device)
	if rest, looksLikeComment := strings.CutPrefix(device, "#"); looksLikeComment {
		device = `\043` + rest
	}
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%d %d", device, escape(e.Name), escape(e.Type), escape(e.Options), e.Dump, e.Pass)
}

func (e Entry) fields() *value.Dict {
	return systool.Record("device name fstype opts dump pass_num", systool.Text, e.Device, e.Name, e.Type, e.Options, strconv.Itoa(e.Dump), strconv.Itoa(e.Pass))
}

// OptionList returns the options one by one.
func (e Entry) OptionList() []string { return strings.Split(e.Options, ",") }

// Entries returns the entries of a file like fstab.
func Entries(config string) (entries []Entry, err error) {
	lines, err := systool.Lines(config)
	for _, line := range lines {
		if e, ok := parseEntry(line); ok {
			entries = append(entries, e)
		}
	}
	return entries, err
}

// matcher returns the test for the lines that an entry replaces.
func (e Entry) matcher(keys []string) (func(Entry) bool, error) {
	if len(keys) == 0 || slices.Equal(keys, []string{"auto"}) {
		// One device of these kinds may well be mounted in several places.
		const shared = "none tmpfs ramfs overlay sysfs proc fusectl debugfs securityfs devtmpfs cgroup cgroup2 nfs nfs4 glusterfs btrfs"
		if keys = []string{"device"}; slices.Contains(strings.Fields(shared), e.Type) || slices.Contains(e.OptionList(), "bind") {
			keys = []string{"name"}
		}
	}
	own := e.fields()
	if slices.ContainsFunc(keys, func(key string) bool { return !own.Has(key) }) {
		return nil, module.BadArgument("match_on must be auto, or any of device, name, fstype, opts, dump and pass_num")
	}
	return func(other Entry) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return own.At(key) != other.fields().At(key) })
	}, nil
}

// SetEntry adds an entry to a file like fstab or, unless keep is set, puts it in
// place of those that agree with it on the keys. It returns Present, New or Change.
func SetEntry(config string, e Entry, matchOn []string, keep, dry bool) (outcome string, err error) {
	if e.Device == "" || e.Name == "" || e.Type == "" || e.Device[0] == '#' {
		return "", module.BadArgument("an entry needs a device, a mount point and a type")
	}
	matches, err := e.matcher(matchOn)
	if err != nil {
		return "", err
	}
	_, err = systool.Edit(config, dry, func(lines []string) []string {
		for i, line := range lines {
			if other, ok := parseEntry(line); ok && matches(other) {
				if outcome = cmp.Or(outcome, Present); other != e && !keep {
					lines[i], outcome = e.String(), Change
				}
			}
		}
		if outcome == "" {
			lines, outcome = append(lines, e.String()), New
		}
		return lines
	})
	return outcome, err
}

// RemoveEntry removes the entries of a mount point, and only a device's if one is named.
func RemoveEntry(config, name, device string, dry bool) (changed bool, err error) {
	wanted := Entry{Name: name, Device: device}.Normal()
	return systool.Edit(config, dry, func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool {
			e, ok := parseEntry(line)
			return ok && e.Name == wanted.Name && (device == "" || e.Device == wanted.Device)
		})
	})
}
