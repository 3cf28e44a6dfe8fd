package winacl

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

func objectType(kind Kind) windows.SE_OBJECT_TYPE {
	switch kind {
	case Key:
		return windows.SE_REGISTRY_KEY
	case Key32:
		return windows.SE_REGISTRY_WOW64_32KEY
	}
	return windows.SE_FILE_OBJECT
}

// lookUp takes a name, or a SID such as S-1-5-18.
func lookUp(name string) (account, error) {
	// Without the test for "S-", a name of two letters would be read as the abbreviation of a well-known SID.
	sid, err := windows.StringToSid(name)
	if err == nil && strings.HasPrefix(name, "S-") {
		return accountOf(sid), nil
	}

	sid, _, _, err = windows.LookupSID("", name)
	if err != nil {
		return account{}, fmt.Errorf("the account %s is not available: %w", name, err)
	}
	return accountOf(sid), nil
}

func accountOf(sid *windows.SID) account {
	name, _, _, err := sid.LookupAccount("")
	if err != nil {
		name = sid.String()
	}
	return account{sid.String(), name}
}

func read(kind Kind, name string) (list, error) {
	descriptor, err := windows.GetNamedSecurityInfo(name, objectType(kind), ownerAndList)
	if err != nil {
		return list{}, fmt.Errorf("read the access list of %s: %w", name, err)
	}

	had := list{protected: isProtected(descriptor)}
	if owner, _, err := descriptor.Owner(); err == nil && owner != nil {
		had.owner = accountOf(owner)
	}

	entries, _, _ := descriptor.DACL()
	if entries == nil {
		return had, nil
	}
	for i := range uint32(entries.AceCount) {
		var ace *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(entries, i, &ace); err != nil {
			return list{}, err
		}
		if ace.Header.AceType > windows.ACCESS_DENIED_ACE_TYPE {
			return list{}, fmt.Errorf(
				"the access list of %s has a conditional or object entry, which brine would lose", name)
		}
		had.entries = append(had.entries, entryOf(ace))
	}
	return had, nil
}

// entryOf converts an entry that allows or denies. The two have the same layout.
func entryOf(ace *windows.ACCESS_ALLOWED_ACE) entry {
	return entry{
		account:     accountOf((*windows.SID)(unsafe.Pointer(&ace.SidStart))),
		deny:        ace.Header.AceType == windows.ACCESS_DENIED_ACE_TYPE,
		inherited:   ace.Header.AceFlags&windows.INHERITED_ACE != 0,
		rights:      uint32(ace.Mask),
		inheritance: ace.Header.AceFlags & (windows.INHERITED_ACE - 1),
	}
}

func write(kind Kind, name string, revised list, withOwner bool) error {
	// The descriptor is built from its text form, SDDL.
	parts, text := windows.DACL_SECURITY_INFORMATION|protection(revised.protected), "D:"
	if withOwner {
		enableRestoring()
		parts |= windows.OWNER_SECURITY_INFORMATION
		text = "O:" + revised.owner.sid + text
	}
	for _, e := range revised.entries {
		text += e.sddl()
	}
	descriptor, err := windows.SecurityDescriptorFromString(text)
	if err != nil {
		return err
	}

	owner, _, ownerErr := descriptor.Owner()
	entries, _, listErr := descriptor.DACL()
	err = errors.Join(ownerErr, listErr)
	if err == nil {
		err = windows.SetNamedSecurityInfo(name, objectType(kind), parts, owner, nil, entries, nil)
	}
	if err != nil {
		return fmt.Errorf("set the access list of %s: %w", name, err)
	}
	return nil
}

// sddl returns the entry in the text form of a security descriptor.
func (e entry) sddl() string {
	aceType := "A"
	if e.deny {
		aceType = "D"
	}

	var flags string
	for bit, letters := range []string{"OI", "CI", "NP", "IO"} {
		if e.inheritance&(1<<bit) != 0 {
			flags += letters
		}
	}
	return fmt.Sprintf("(%s;%s;%#x;;;%s)", aceType, flags, e.rights, e.sid)
}
