package reg

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/brinemesh/brine/internal/function"
)

// hive is a root of the registry.
type hive struct {
	short, long string
	handle      uint32
	// securityName is how access lists are addressed in it.
	securityName string
}

const currentUser = "HKCU"

var hives = []hive{
	{"HKCR", "HKEY_CLASSES_ROOT", 0x80000000, "CLASSES_ROOT"},
	{currentUser, "HKEY_CURRENT_USER", 0x80000001, "CURRENT_USER"},
	{"HKLM", "HKEY_LOCAL_MACHINE", 0x80000002, "MACHINE"},
	{"HKU", "HKEY_USERS", 0x80000003, "USERS"},
	{"HKCC", "HKEY_CURRENT_CONFIG", 0x80000005, `MACHINE\SYSTEM\CurrentControlSet\Hardware Profiles\Current`},
}

// Key names a key of the registry, which need not exist.
type Key struct {
	// Hive and Path are as they were given.
	Hive, Path string
	// View32 chooses the registry that 32-bit programs see.
	View32 bool
	root   hive
}

// openKey is what each system provides. What is missing gives fs.ErrNotExist.
type openKey interface {
	subkeys() ([]string, error)
	valueNames() ([]string, error)
	get(name string) (Data, error)
	set(name string, data Data) error
	deleteValue(name string) error
	// delete removes the key itself.
	delete() error
	Close() error
}

// openMode is what a key is opened for.
type openMode int

const (
	toRead openMode = iota
	toWrite
	toDelete
	toCreate
	toCreateVolatile
)

// NewKey checks the name of a hive.
func NewKey(hiveName, path string, view32 bool) (Key, error) {
	for _, h := range hives {
		if strings.EqualFold(hiveName, h.short) || strings.EqualFold(hiveName, h.long) {
			return Key{Hive: hiveName, Path: path, View32: view32, root: h}, nil
		}
	}
	return Key{}, function.BadArgument(
		"the hive '%s' is none of HKLM, HKCU, HKU, HKCR and HKCC, or their long names", hiveName)
}

func (k Key) String() string { return k.Hive + `\` + k.Path }

// SecurityName is the key's name for package winacl.
func (k Key) SecurityName() string { return k.root.securityName + `\` + k.Path }

// with opens the key for as long as use runs. Its error names the key.
func (k Key) with(mode openMode, use func(openKey) error) error {
	opened, err := k.open(mode)
	if err == nil {
		err = use(opened)
		_ = opened.Close()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", k, err)
	}
	return nil
}

// found turns the error for what is missing into false.
func found(err error) (bool, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Exists reports whether the key is there, even if it cannot be read.
func (k Key) Exists() (bool, error) {
	err := k.with(toRead, func(openKey) error { return nil })
	if errors.Is(err, fs.ErrPermission) {
		return true, nil
	}
	return found(err)
}

// Get returns a value, and whether it exists. The default value's name is empty.
func (k Key) Get(name string) (data Data, exists bool, err error) {
	err = k.with(toRead, func(opened openKey) (err error) {
		data, err = opened.get(name)
		return err
	})

	exists, err = found(err)
	return data, exists, err
}

// Set writes a value, and makes the key if need be. A volatile key lasts until the next boot.
func (k Key) Set(name string, data Data, volatile bool) error {
	mode := toCreate
	if volatile {
		mode = toCreateVolatile
	}
	defer k.broadcastIfEnvironment()
	return k.with(mode, func(opened openKey) error { return opened.set(name, data) })
}

// DeleteValue removes a value, and reports whether it was there.
func (k Key) DeleteValue(name string) (bool, error) {
	defer k.broadcastIfEnvironment()
	return found(k.with(toWrite, func(opened openKey) error { return opened.deleteValue(name) }))
}

// broadcastIfEnvironment tells running programs of a new environment, which is the one change that they listen for.
func (k Key) broadcastIfEnvironment() {
	if strings.HasSuffix(strings.ToLower(strings.TrimRight(k.Path, `\`)), "environment") {
		broadcast()
	}
}

// CheckDeletable refuses a hive and, except in the user's own, the keys right below it.
func (k Key) CheckDeletable() error {
	depth := len(strings.FieldsFunc(k.Path, func(r rune) bool { return r == '\\' }))
	if depth == 0 || depth == 1 && k.root.short != currentUser {
		return fmt.Errorf("refusing to remove %s, which is too close to the root", k)
	}
	return nil
}

// DeleteTree removes the key with all below it, and returns those that went, deepest first.
func (k Key) DeleteTree() (deleted []string, failures []error) {
	err := k.with(toDelete, func(opened openKey) error {
		names, err := opened.subkeys()
		for _, name := range names {
			child := k
			child.Path = strings.TrimRight(k.Path, `\`) + `\` + name
			gone, failed := child.DeleteTree()
			deleted, failures = append(deleted, gone...), append(failures, failed...)
		}

		if err != nil {
			return err
		}
		return opened.delete()
	})

	if err != nil {
		return deleted, append(failures, err)
	}
	return append(deleted, k.String()), failures
}
