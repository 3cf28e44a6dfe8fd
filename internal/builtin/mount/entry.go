package mount

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// entry is a line of fstab. Its fields hold plain text, without octal escapes.
type entry struct {
	device, name, fstype, options string
	dump, pass                    int
}

// unescape also reads a backslash before a space, which Salt's trees write.
func unescape(field string) string {
	return strings.NewReplacer(
		`\040`, " ", `\011`, "\t", `\012`, "\n", `\015`, "\r", `\134`, `\`, `\043`, "#", `\ `, " ",
	).Replace(field)
}

func escape(field string) string {
	if rest, looksLikeComment := strings.CutPrefix(field, "#"); looksLikeComment {
		return `\043` + escape(rest)
	}
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, "\r", `\015`, `\`, `\134`).Replace(field)
}

// normalized returns the entry as it would be read back from the file.
func (e entry) normalized() entry {
	e.device, e.name, e.fstype = unescape(e.device), unescape(e.name), unescape(e.fstype)
	e.options = unescape(cmp.Or(e.options, "defaults"))
	if strings.HasPrefix(e.name, "/") {
		e.name = filepath.Clean(e.name)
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

func parseEntry(line string) (e entry, ok bool) {
	text, _ := cutComment(line)
	fields := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' })
	if len(fields) < 3 {
		return e, false
	}

	fields = append(fields, "", "", "") // the last three may be left out
	e = entry{device: fields[0], name: fields[1], fstype: fields[2], options: fields[3]}
	e.dump, _ = strconv.Atoi(fields[4])
	e.pass, _ = strconv.Atoi(fields[5])
	return e.normalized(), true
}

func (e entry) String() string {
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%d %d",
		escape(e.device), escape(e.name), escape(e.fstype), escape(e.options), e.dump, e.pass)
}

// fields returns the entry by the names that match_on takes.
func (e entry) fields() *value.Dict {
	return record.Of("device name fstype opts dump pass_num", record.Text,
		e.device, e.name, e.fstype, e.options, strconv.Itoa(e.dump), strconv.Itoa(e.pass))
}

// sorted returns the entry with its options in order. As in Salt, their order is no difference.
func (e entry) sorted() entry {
	e.options = strings.Join(slices.Sorted(slices.Values(e.optionList())), ",")
	return e
}

func (e entry) optionList() []string { return strings.Split(e.options, ",") }

func (e entry) isBind() bool {
	return slices.Contains(e.optionList(), "bind") || slices.Contains(e.optionList(), "rbind")
}

// hasExclusiveDevice reports whether the entry's device has only one mount point, as a disk has.
// A label such as "tmpfs", a share or a folder may have many.
func (e entry) hasExclusiveDevice() bool {
	if e.fstype == "swap" || !strings.HasPrefix(e.name, "/") {
		return true
	}

	const shared = "none tmpfs ramfs overlay sysfs proc devpts devtmpfs cgroup cgroup2 btrfs fuse"
	kind, _, _ := strings.Cut(e.fstype, ".")
	isDisk := isTag(e.device) || isLocalPath(e.device)
	return isDisk && !e.isBind() && !slices.Contains(strings.Fields(shared), kind)
}
