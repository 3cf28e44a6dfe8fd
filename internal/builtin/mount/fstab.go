package mount

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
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
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\015`, "\r", `\134`, `\`, `\043`, "#", `\ `, " ").Replace(field)
}

func escape(field string) string {
	if rest, looksLikeComment := strings.CutPrefix(field, "#"); looksLikeComment {
		return `\043` + escape(rest)
	}
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, "\r", `\015`, `\`, `\134`).Replace(field)
}

// Normal returns the entry as it would be read back from the file.
func (e Entry) Normal() Entry {
	e.Device, e.Name, e.Type, e.Options = unescape(e.Device), unescape(e.Name), unescape(e.Type), unescape(cmp.Or(e.Options, "defaults"))
	if strings.HasPrefix(e.Name, "/") {
		e.Name = filepath.Clean(e.Name)
	}
	return e
}

// cutComment splits a line before the space that leads to a field which starts with #.
func cutComment(line string) (text, comment string) {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			text = strings.TrimRight(line[:i], " \t")
			return text, line[len(text):]
		}
	}
	return line, ""
}

func parseEntry(line string) (e Entry, ok bool) {
	text, _ := cutComment(line)
	fields := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' })
	if len(fields) < 3 {
		return e, false
	}
	fields = append(fields, "", "", "")
	e = Entry{Device: fields[0], Name: fields[1], Type: fields[2], Options: fields[3]}
	e.Dump, _ = strconv.Atoi(fields[4])
	e.Pass, _ = strconv.Atoi(fields[5])
	return e.Normal(), true
}

func (e Entry) String() string {
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%d %d", escape(e.Device), escape(e.Name), escape(e.Type), escape(e.Options), e.Dump, e.Pass)
}

func (e Entry) fields() *value.Dict {
	return record.Of("device name fstype opts dump pass_num", record.Text, e.Device, e.Name, e.Type, e.Options, strconv.Itoa(e.Dump), strconv.Itoa(e.Pass))
}

// sorted returns the entry with its options in order. As in Salt, their order is no difference.
func (e Entry) sorted() Entry {
	e.Options = strings.Join(slices.Sorted(slices.Values(e.OptionList())), ",")
	return e
}

// OptionList returns the options one by one.
func (e Entry) OptionList() []string { return strings.Split(e.Options, ",") }

// Entries returns the entries of a file like fstab.
func Entries(config string) (entries []Entry, err error) {
	lines, err := linefile.Lines(config)
	for _, line := range lines {
		if e, ok := parseEntry(line); ok {
			entries = append(entries, e)
		}
	}
	return entries, err
}

// ownsDevice reports whether the entry's device has only one place, as a disk
// has. A label such as "tmpfs", a share or a folder may be mounted in many.
func (e Entry) ownsDevice() bool {
	if e.Type == "swap" || !strings.HasPrefix(e.Name, "/") {
		return true
	}

	const shared = "none tmpfs ramfs overlay sysfs proc devpts devtmpfs cgroup cgroup2 btrfs fuse"
	kind, _, _ := strings.Cut(e.Type, ".")
	isBind := slices.Contains(e.OptionList(), "bind") || slices.Contains(e.OptionList(), "rbind")
	isDisk := isTag(e.Device) || strings.HasPrefix(e.Device, "/") && !strings.HasPrefix(e.Device, "//")
	return isDisk && !isBind && !slices.Contains(strings.Fields(shared), kind)
}

func isAuto(keys []string) bool { return len(keys) == 0 || slices.Equal(keys, []string{"auto"}) }

func hasPlace(line, name string) bool {
	e, _ := parseEntry(line)
	return e.Name == name
}

// matchers returns the tests for the lines that an entry replaces. The first that finds a line counts.
func (e Entry) matchers(keys []string) ([]func(Entry) bool, error) {
	if isAuto(keys) {
		return []func(Entry) bool{
			func(other Entry) bool { return other.Device == e.Device && other.Name == e.Name },
			func(other Entry) bool {
				if e.ownsDevice() {
					return other.Device == e.Device && other.ownsDevice()
				}
				return other.Name == e.Name
			},
		}, nil
	}

	own := e.sorted().fields()
	if slices.ContainsFunc(keys, func(key string) bool { return !own.Has(key) }) {
		return nil, function.BadArgument("match_on must be auto, or any of device, name, fstype, opts, dump and pass_num")
	}
	return []func(Entry) bool{func(other Entry) bool {
		theirs := other.sorted().fields()
		return !slices.ContainsFunc(keys, func(key string) bool { return own.At(key) != theirs.At(key) })
	}}, nil
}

// SetEntry adds an entry to a file like fstab or, unless keep is set, puts it in
// place of the one that agrees with it on the keys. It returns Present, New or Change.
func SetEntry(config string, e Entry, matchOn []string, keep, dry bool) (outcome string, err error) {
	if e.Device == "" || e.Name == "" || e.Type == "" || e.Device[0] == '#' || strings.Contains(e.String(), "\x00") {
		return "", function.BadArgument("an entry needs a device, a mount point and a type, without a NUL")
	}
	matchers, err := e.matchers(matchOn)
	if err != nil {
		return "", err
	}

	_, err = linefile.Edit(config, dry, func(lines []string) []string {
		found := matching(lines, matchers)
		// Of a device that has several places, none is the one that moves.
		if found == nil || isAuto(matchOn) && e.ownsDevice() && len(found) > 1 && !hasPlace(lines[found[0]], e.Name) {
			outcome = New
			return append(lines, e.String())
		}

		outcome = Present
		for _, i := range found {
			if other, _ := parseEntry(lines[i]); other.sorted() != e.sorted() && !keep {
				_, comment := cutComment(lines[i])
				lines[i], outcome = e.String()+comment, Change
			}
		}
		return lines
	})
	return outcome, err
}

// matching returns the indexes of the lines that the first successful matcher finds.
func matching(lines []string, matchers []func(Entry) bool) (found []int) {
	for _, matches := range matchers {
		for i, line := range lines {
			if other, ok := parseEntry(line); ok && matches(other) {
				found = append(found, i)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// RemoveEntry removes the entries of a mount point, and only a device's if one is named.
func RemoveEntry(config, name, device string, dry bool) (changed bool, err error) {
	wanted := Entry{Name: name, Device: device}.Normal()
	return linefile.Edit(config, dry, func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool {
			e, ok := parseEntry(line)
			return ok && e.Name == wanted.Name && (device == "" || e.Device == wanted.Device)
		})
	})
}
