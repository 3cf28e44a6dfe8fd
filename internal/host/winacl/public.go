package winacl

import "slices"

// AllCanRead reports whether a file's access list lets every user read it. In doubt it does not.
func AllCanRead(path string) bool {
	const readData, genericRead, genericAll = 0x1, 0x8000_0000, 0x1000_0000
	everybody := []string{"S-1-1-0", "S-1-5-11", "S-1-5-32-545"} // Everyone, Authenticated Users, Users

	had, err := read(File, path)
	if err != nil {
		return false
	}

	granted := false
	for _, e := range had.entries {
		if e.rights&(readData|genericRead|genericAll) == 0 {
			continue
		}
		if e.deny {
			return false
		}
		granted = granted || slices.Contains(everybody, e.sid)
	}
	return granted
}
