package winacl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// The flags that say which objects inherit an entry.
const (
	toFiles      = 0x1
	toContainers = 0x2
	notToItself  = 0x8
)

// rightsOf returns Salt's names for the sets of rights and for the single ones.
func rightsOf(kind Kind) (basic, advanced map[string]uint32) {
	if kind.isKey() {
		basic = map[string]uint32{"full_control": 0xF003F, "read": 0x20019, "write": 0x20006}
		advanced = map[string]uint32{
			"query_value":   0x1,
			"set_value":     0x2,
			"create_subkey": 0x4,
			"enum_subkeys":  0x8,
			"notify":        0x10,
			"create_link":   0x20,
			"delete":        0x10000,
			"read_control":  0x20000,
			"write_dac":     0x40000,
			"write_owner":   0x80000,
		}

		return basic, advanced
	}

	basic = map[string]uint32{
		"full_control": 0x1F01FF,
		"modify":       0x1301BF,
		"read_execute": 0x1200A9,
		"read":         0x120089,
		"write":        0x100116,
	}
	// Some rights have one name for a folder, and another for a file.
	advanced = map[string]uint32{
		"list_folder":             0x1,
		"read_data":               0x1,
		"create_files":            0x2,
		"write_data":              0x2,
		"create_folders":          0x4,
		"append_data":             0x4,
		"read_ea":                 0x8,
		"write_ea":                0x10,
		"traverse_folder":         0x20,
		"execute_file":            0x20,
		"delete_subfolders_files": 0x40,
		"read_attributes":         0x80,
		"write_attributes":        0x100,
		"delete":                  0x10000,
		"read_permissions":        0x20000,
		"change_permissions":      0x40000,
		"take_ownership":          0x80000,
		"synchronize":             0x100000,
	}
	return basic, advanced
}

// inheritanceFlagsOf returns the flags for each value of applies_to. The empty one is the default.
func inheritanceFlagsOf(kind Kind) map[string]uint8 {
	if kind.isKey() {
		return map[string]uint8{
			"":                 toContainers,
			"this_key_only":    0,
			"this_key_subkeys": toContainers,
			"subkeys_only":     toContainers | notToItself,
		}
	}

	return map[string]uint8{
		"":                             toFiles | toContainers,
		"this_folder_only":             0,
		"this_folder_files":            toFiles,
		"this_folder_subfolders":       toContainers,
		"this_folder_subfolders_files": toFiles | toContainers,
		"files_only":                   toFiles | notToItself,
		"subfolders_only":              toContainers | notToItself,
		"subfolders_files":             toFiles | toContainers | notToItself,
	}
}

func noSuch[V any](what, name string, known map[string]V) error {
	names := slices.Sorted(maps.Keys(known))
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return fmt.Errorf("%s '%s' is none of %s", what, name, strings.Join(names, ", "))
}

// read fills in the rule from one account's dictionary, which has perms and may have applies_to.
func (r *rule) read(kind Kind, v value.Value) error {
	terms, _ := v.(*value.Dict)
	perms := terms.At("perms")
	if !value.Truth(perms) {
		return errors.New("give a dictionary that has perms")
	}
	r.shown = value.NewDict().Set("permissions", perms)

	// A list names single rights, and a lone name a set of them.
	basic, known := rightsOf(kind)
	names, isList := value.Sequence(perms)
	if !isList {
		names, known = []value.Value{perms}, basic
	}
	for _, name := range names {
		rights, ok := known[value.Text(name)]
		if !ok {
			return noSuch("the permission", value.Text(name), known)
		}
		r.rights |= rights
	}

	appliesTo := ""
	if given, ok := terms.Get("applies_to"); ok {
		appliesTo = value.Text(given)
		r.shown.Set("applies_to", given)
	}
	flags, ok := inheritanceFlagsOf(kind)[appliesTo]
	if !ok {
		return noSuch("applies_to", appliesTo, inheritanceFlagsOf(kind))
	}

	// Nothing can inherit from a file.
	if kind != File {
		r.inheritance = flags
	}
	return nil
}

// describeRights returns the name of a set of rights or, if no set has just these, a list of the single ones.
func describeRights(kind Kind, rights uint32) value.Value {
	basic, advanced := rightsOf(kind)
	for name, set := range basic {
		if set == rights {
			return value.Str(name)
		}
	}
	maps.DeleteFunc(advanced, func(_ string, right uint32) bool { return rights&right == 0 })
	return value.StrList(slices.Sorted(maps.Keys(advanced)))
}
