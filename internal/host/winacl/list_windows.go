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
	sid, err := windows.StringToSid(name)
	if err != nil || !strings.HasPrefix(name, "S-") { // it would take two letters for an abbreviation
		if sid, _, _, err = windows.LookupSID("", name); err != nil {
			return account{}, fmt.Errorf("the account %s is not available: %w", name, err)
		}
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
	entries, _, _ := descriptor.DACL() // nil if there is none
	for i := 0; entries != nil && i < int(entries.AceCount); i++ {
		var ace *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(entries, uint32(i), &ace); err != nil {
			return list{}, err
		}
		if ace.Header.AceType > windows.ACCESS_DENIED_ACE_TYPE {
			return list{}, fmt.Errorf("the access list of %s has a conditional or object entry, which brine would lose", name)
		}
		had.entries = append(had.entries, entry{
			account: accountOf((*windows.SID)(unsafe.Pointer(&ace.SidStart))), deny: ace.Header.AceType == windows.ACCESS_DENIED_ACE_TYPE,
			inherited: ace.Header.AceFlags&windows.INHERITED_ACE != 0, rights: uint32(ace.Mask), reach: ace.Header.AceFlags & (windows.INHERITED_ACE - 1),
		})
	}
	return had, nil
}

func write(kind Kind, name string, revised list, withOwner bool) error {
	parts, text := windows.DACL_SECURITY_INFORMATION|protection(revised.protected), "D:"
	if withOwner {
		enableRestoring()
		parts, text = parts|windows.OWNER_SECURITY_INFORMATION, "O:"+revised.owner.sid+text
	}
	for _, e := range revised.entries {
		verdict, reach := "A", ""
		if e.deny {
			verdict = "D"
		}
		for bit, letters := range []string{"OI", "CI", "NP", "IO"} {
			if e.reach&(1<<bit) != 0 {
				reach += letters
			}
		}
		text += fmt.Sprintf("(%s;%s;%#x;;;%s)", verdict, reach, e.rights, e.sid)
	}
	descriptor, err := windows.SecurityDescriptorFromString(text)
	if err != nil {
		return err
	}
	owner, _, err := descriptor.Owner()
	entries, _, listErr := descriptor.DACL()
	if err = errors.Join(err, listErr); err == nil {
		err = windows.SetNamedSecurityInfo(name, objectType(kind), parts, owner, nil, entries, nil)
	}
	if err != nil {
		return fmt.Errorf("set the access list of %s: %w", name, err)
	}
	return nil
}
