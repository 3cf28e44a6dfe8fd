package winacl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const ownerAndList = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION

func currentUser() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid, nil
}

// privateAttributes admits the system, the administrators and, unless it acts as one of them, this process's user.
// inheritance holds the flags of each entry, in SDDL.
func privateAttributes(inheritance string) (*windows.SecurityAttributes, error) {
	// In SDDL, SY is the system, BA the administrators, and FA full access.
	owner := "BA"
	text := fmt.Sprintf("D:P(A;%[1]s;FA;;;SY)(A;%[1]s;FA;;;BA)", inheritance)
	if !windows.GetCurrentProcessToken().IsElevated() {
		user, err := currentUser()
		if err != nil {
			return nil, err
		}
		owner = user.String()
		text += fmt.Sprintf("(A;%s;FA;;;%s)", inheritance, owner)
	}

	descriptor, err := windows.SecurityDescriptorFromString("O:" + owner + text)
	if err != nil {
		return nil, err
	}
	size := unsafe.Sizeof(windows.SecurityAttributes{})
	return &windows.SecurityAttributes{Length: uint32(size), SecurityDescriptor: descriptor}, nil
}

// MakePrivateDir creates a folder that other users cannot enter, or closes one that still inherits
// its access list. It refuses a folder of another user's, who could open it again.
func MakePrivateDir(dir string) error {
	attributes, err := privateAttributes("OICI")
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}

	mkdirErr := windows.CreateDirectory(name, attributes)
	if mkdirErr == nil {
		return nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: mkdirErr}
	}

	// The folder exists. A list that does not inherit was set on purpose, and stays.
	had, err := describeTrusted(dir)
	if err != nil || isProtected(had) {
		return err
	}
	return apply(dir, attributes.SecurityDescriptor, ownerAndList)
}

// CheckOwner fails if a path belongs to anyone but the system, the administrators or this process's user.
func CheckOwner(path string) error {
	_, err := describeTrusted(path)
	return err
}

// describeTrusted returns a path's owner and access list, if the owner passes [CheckOwner].
func describeTrusted(path string) (*windows.SECURITY_DESCRIPTOR, error) {
	descriptor, err := describe(path)
	if err != nil {
		return nil, err
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return nil, err
	}
	user, err := currentUser()
	if err != nil {
		return nil, err
	}

	// A file system without access lists names no owner, or everyone.
	isTrusted := owner != nil && (owner.Equals(user) ||
		owner.IsWellKnown(windows.WinLocalSystemSid) || owner.IsWellKnown(windows.WinBuiltinAdministratorsSid))
	if !isTrusted {
		return nil, fmt.Errorf(`%[1]s does not belong to the administrators; check what it holds, `+
			`and then run: icacls "%[1]s" /setowner *S-1-5-32-544 /t`, path)
	}
	return descriptor, nil
}

// CreatePrivate creates a new file that other users cannot open.
func CreatePrivate(path string) (*os.File, error) {
	attributes, err := privateAttributes("")
	if err != nil {
		return nil, err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}

	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, windows.FILE_SHARE_READ,
		attributes, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// Copy gives a file the access list of another and, where this process may, its owner.
func Copy(from, to string) error {
	descriptor, err := describe(from)
	if errors.Is(err, windows.ERROR_NOT_SUPPORTED) {
		return nil
	}
	if err != nil {
		return err
	}

	enableRestoring()
	if apply(to, descriptor, ownerAndList) == nil {
		return nil
	}
	return apply(to, descriptor, windows.DACL_SECURITY_INFORMATION)
}

// enableRestoring turns on the privilege of giving files away, if this process holds it.
func enableRestoring() {
	var token windows.Token
	if windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ADJUST_PRIVILEGES, &token) != nil {
		return
	}
	defer token.Close()

	privilege := windows.LUIDAndAttributes{Attributes: windows.SE_PRIVILEGE_ENABLED}
	if windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr("SeRestorePrivilege"), &privilege.Luid) != nil {
		return
	}

	wanted := windows.Tokenprivileges{PrivilegeCount: 1, Privileges: [1]windows.LUIDAndAttributes{privilege}}
	_ = windows.AdjustTokenPrivileges(token, false, &wanted, 0, nil, nil) // without it, the change of owner fails
}

func describe(path string) (*windows.SECURITY_DESCRIPTOR, error) {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, ownerAndList)
	if err != nil {
		return nil, &fs.PathError{Op: "read the access list of", Path: path, Err: err}
	}
	return descriptor, nil
}

func isProtected(descriptor *windows.SECURITY_DESCRIPTOR) bool {
	control, _, err := descriptor.Control()
	return err == nil && control&windows.SE_DACL_PROTECTED != 0
}

func protection(protected bool) windows.SECURITY_INFORMATION {
	if protected {
		return windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.UNPROTECTED_DACL_SECURITY_INFORMATION
}

func apply(path string, descriptor *windows.SECURITY_DESCRIPTOR, parts windows.SECURITY_INFORMATION) error {
	owner, _, ownerErr := descriptor.Owner()
	entries, _, listErr := descriptor.DACL()
	if errors.Is(listErr, windows.ERROR_OBJECT_NOT_FOUND) {
		return ownerErr // the file system keeps no lists
	}

	err := errors.Join(ownerErr, listErr)
	if err == nil {
		parts |= protection(isProtected(descriptor))
		err = windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, parts, owner, nil, entries, nil)
	}
	if err != nil {
		return &fs.PathError{Op: "set the access list of", Path: path, Err: err}
	}
	return nil
}
