package beacon

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

func addSystemKinds(kinds map[string]kind) {
	kinds["inotify"] = kind{open: openInotify, follows: true, seesStates: true}
}

func maskBits() map[string]uint32 {
	return map[string]uint32{
		"access": unix.IN_ACCESS, "attrib": unix.IN_ATTRIB, "modify": unix.IN_MODIFY,
		"open": unix.IN_OPEN, "close_nowrite": unix.IN_CLOSE_NOWRITE, "close_write": unix.IN_CLOSE_WRITE,
		"create": unix.IN_CREATE, "delete": unix.IN_DELETE, "delete_self": unix.IN_DELETE_SELF,
		"moved_from": unix.IN_MOVED_FROM, "moved_to": unix.IN_MOVED_TO, "move_self": unix.IN_MOVE_SELF,
		"ignored": unix.IN_IGNORED, "unmount": unix.IN_UNMOUNT,
		"excl_unlink": unix.IN_EXCL_UNLINK, "oneshot": unix.IN_ONESHOT, "onlydir": unix.IN_ONLYDIR,
	}
}

// rule is one of the files of an inotify beacon.
type rule struct {
	path             string
	mask             uint32
	recurse, autoAdd bool
	excludes         []func(path string) bool
}

func openInotify(_ *function.Call, config []value.Value) (Watcher, error) {
	files, err := section(merged(config), "files")
	w := &inotify{fd: -1, bits: maskBits()}
	for path, v := range files.All() {
		r, err := parseRule(value.Text(path), v)
		if err != nil {
			return nil, fmt.Errorf("the file %s: %w", value.Text(path), err)
		}
		w.rules = append(w.rules, r)
	}
	return w, err
}

func parseRule(path string, v value.Value) (*rule, error) {
	options, ok := v.(*value.Dict)
	if !ok && !value.IsNone(v) {
		return nil, fmt.Errorf("its options must be a mapping, not a %s", v.TypeName())
	}
	r := &rule{path: filepath.Clean(path)}
	names, isList := value.Sequence(options.At("mask"))
	if options.Has("mask") && (!isList || len(names) == 0) {
		return nil, fmt.Errorf("mask must be a list of changes, not %s", value.Repr(options.At("mask")))
	}
	if !isList {
		r.mask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY
	}
	for _, name := range names {
		bit, ok := maskBits()[value.Text(name)]
		if !ok {
			known := strings.Join(slices.Sorted(maps.Keys(maskBits())), ", ")
			return nil, fmt.Errorf("mask has %s, which is not one of %s", value.Repr(name), known)
		}
		r.mask |= bit
	}

	if excludes := options.At("exclude"); value.Truth(excludes) {
		for _, exclude := range value.Items(excludes) {
			if err := r.addExclude(exclude); err != nil {
				return nil, err
			}
		}
	}

	err := flags(options, map[string]*bool{"recurse": &r.recurse, "auto_add": &r.autoAdd})
	return r, err
}

// addExclude takes a prefix, a glob, or {PATTERN: {regex: true}}.
func (r *rule) addExclude(exclude value.Value) error {
	patterns, ok := exclude.(*value.Dict)
	if !ok {
		patterns = value.NewDict().Set(value.Text(exclude), value.None)
	}
	for key, v := range patterns.All() {
		pattern := value.Text(key)
		matches := func(path string) bool { return strings.HasPrefix(path, pattern) }
		if options, _ := v.(*value.Dict); value.Truth(options.At("regex")) {
			regex, err := pyre.Compile(pattern, 0)
			if err != nil {
				return fmt.Errorf("exclude %s: %w", pattern, err)
			}
			matches = func(path string) bool {
				match, _ := regex.Search(path) // a search that gives up excludes nothing
				return match != nil
			}
		} else if strings.Contains(pattern, "*") {
			matches = func(path string) bool { return glob.Match(pattern, path) }
		}
		r.excludes = append(r.excludes, matches)
	}
	return nil
}

func (r *rule) excluded(path string) bool {
	return slices.ContainsFunc(r.excludes, func(matches func(string) bool) bool { return matches(path) })
}

// kernelMask adds the changes that keep a tree's watches current, and a bit so that it is never empty.
func (r *rule) kernelMask() uint32 {
	mask := r.mask | unix.IN_MASK_ADD | unix.IN_DELETE_SELF
	if r.recurse || r.autoAdd {
		mask |= unix.IN_CREATE | unix.IN_MOVE
	}
	return mask
}

// reports is always true of the end of a watch, which is all that shows that a file was replaced.
func (r *rule) reports(change uint32, path string) bool {
	return change&(r.mask|unix.IN_IGNORED|unix.IN_UNMOUNT) != 0 && !r.excluded(path)
}
