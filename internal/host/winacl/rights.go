package winacl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// The flags of an entry's reach.
const (
	toFiles      = 0x1
	toContainers = 0x2
	notToItself  = 0x8
)

// rightsOf returns Salt's names for the sets of rights and for the single ones.
func rightsOf(kind Kind) (basic, advanced map[string]uint32) {
	if kind >= Key {
		return map[string]uint32{"full_control": 0xF003F, "read": 0x20019, "write": 0x20006}, map[string]uint32{
			"query_value": 0x1, "set_value": 0x2, "create_subkey": 0x4, "enum_subkeys": 0x8, "notify": 0x10, "create_link": 0x20,
			"delete": 0x10000, "read_control": 0x20000, "write_dac": 0x40000, "write_owner": 0x80000,
		}
	}
	return map[string]uint32{"full_control": 0x1F01FF, "modify": 0x1301BF, "read_execute": 0x1200A9, "read": 0x120089, "write": 0x100116}, map[string]uint32{
		"list_folder": 0x1, "read_data": 0x1, "create_files": 0x2, "write_data": 0x2, "create_folders": 0x4, "append_data": 0x4, "read_ea": 0x8, "write_ea": 0x10,
		"traverse_folder": 0x20, "execute_file": 0x20, "delete_subfolders_files": 0x40, "read_attributes": 0x80, "write_attributes": 0x100,
		"delete": 0x10000, "read_permissions": 0x20000, "change_permissions": 0x40000, "take_ownership": 0x80000, "synchronize": 0x100000,
	}
}

// reachesOf returns the values of applies_to. The empty one is the default.
func reachesOf(kind Kind) map[string]uint8 {
	if kind >= Key {
		return map[string]uint8{"": toContainers, "this_key_only": 0, "this_key_subkeys": toContainers, "subkeys_only": toContainers | notToItself}
	}
	return map[string]uint8{
		"": toFiles | toContainers, "this_folder_only": 0, "this_folder_files": toFiles, "this_folder_subfolders": toContainers,
		"this_folder_subfolders_files": toFiles | toContainers, "files_only": toFiles | notToItself,
		"subfolders_only": toContainers | notToItself, "subfolders_files": toFiles | toContainers | notToItself,
	}
}

func noSuch[V any](what, name string, known map[string]V) error {
	return fmt.Errorf("%s '%s' is none of %s", what, name, strings.TrimPrefix(strings.Join(slices.Sorted(maps.Keys(known)), ", "), ", "))
}

// read takes perms, which names a set of rights or lists single ones, and applies_to.
func (r *rule) read(kind Kind, v value.Value) error {
	terms, _ := v.(*value.Dict)
	if !value.Truth(terms.At("perms")) {
		return errors.New("give a dictionary that has perms")
	}
	r.shown = value.NewDict().Set("permissions", terms.At("perms"))
	basic, known := rightsOf(kind)
	names, isList := value.Sequence(terms.At("perms"))
	if !isList {
		names, known = []value.Value{terms.At("perms")}, basic
	}
	for _, name := range names {
		rights, ok := known[value.Text(name)]
		if !ok {
			return noSuch("the permission", value.Text(name), known)
		}
		r.rights |= rights
	}
	reach := ""
	if given, ok := terms.Get("applies_to"); ok {
		reach = value.Text(given)
		r.shown.Set("applies_to", given)
	}
	flags, ok := reachesOf(kind)[reach]
	if !ok {
		return noSuch("applies_to", reach, reachesOf(kind))
	}
	if kind != File {
		r.reach = flags
	}
	return nil
}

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
