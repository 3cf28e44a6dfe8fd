package reg

import (
	"errors"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// These calls are missing from package registry, or lack an option there.
var (
	advapi      = windows.NewLazySystemDLL("advapi32.dll")
	createKey   = advapi.NewProc("RegCreateKeyExW")
	setRawValue = advapi.NewProc("RegSetValueExW")
	sendMessage = windows.NewLazySystemDLL("user32.dll").NewProc("SendMessageTimeoutW")
)

type handle struct{ registry.Key }

func (k Key) open(purpose intent) (openKey, error) {
	rights := uint32(registry.WOW64_64KEY)
	if k.View32 {
		rights = registry.WOW64_32KEY
	}
	switch purpose {
	case toRead:
		rights |= registry.READ
	case toDelete:
		rights |= registry.READ | windows.DELETE
	default:
		rights |= registry.SET_VALUE
	}
	// The handles of hives are negative 32-bit numbers.
	root, path := registry.Key(int32(k.root.handle)), strings.Trim(k.Path, `\`)
	if purpose < toCreate {
		opened, err := registry.OpenKey(root, path, rights)
		return handle{opened}, err
	}
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	var options uintptr
	if purpose == toCreateVolatile {
		options = 1
	}
	var opened registry.Key
	status, _, _ := createKey.Call(uintptr(root), uintptr(unsafe.Pointer(wide)), 0, 0, options, uintptr(rights), 0, uintptr(unsafe.Pointer(&opened)), 0)
	return handle{opened}, errorOf(status)
}

func errorOf(status uintptr) error {
	if uint32(status) == 0 {
		return nil
	}
	return windows.Errno(uint32(status))
}

func (h handle) subkeys() ([]string, error)    { return h.ReadSubKeyNames(0) }
func (h handle) valueNames() ([]string, error) { return h.ReadValueNames(0) }
func (h handle) deleteValue(name string) error { return h.DeleteValue(name) }
func (h handle) delete() error                 { return registry.DeleteKey(h.Key, "") }

func (h handle) get(name string) (Data, error) {
	for size := 256; ; {
		raw := make([]byte, size)
		needed, kind, err := h.GetValue(name, raw)
		if err == nil {
			return Data{kind, raw[:needed]}, nil
		} else if size = needed; !errors.Is(err, registry.ErrShortBuffer) {
			return Data{}, err
		}
	}
}

func (h handle) set(name string, data Data) error {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return err
	}
	status, _, _ := setRawValue.Call(uintptr(h.Key), uintptr(unsafe.Pointer(wide)), 0, uintptr(data.kind), uintptr(unsafe.Pointer(unsafe.SliceData(data.raw))), uintptr(len(data.raw)))
	return errorOf(status)
}

func broadcast() bool {
	const everyWindow, settingChanged, skipHung, milliseconds = 0xffff, 0x1a, 0x2, 5000
	sent, _, _ := sendMessage.Call(everyWindow, settingChanged, 0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Environment"))), skipHung, milliseconds, 0)
	return sent != 0
}
