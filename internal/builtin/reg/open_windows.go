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

func (k Key) open(mode openMode) (openKey, error) {
	rights := uint32(registry.WOW64_64KEY)
	if k.View32 {
		rights = registry.WOW64_32KEY
	}
	switch mode {
	case toRead:
		rights |= registry.READ
	case toDelete:
		rights |= registry.READ | windows.DELETE
	default:
		rights |= registry.SET_VALUE
	}

	// The handles of hives are negative 32-bit numbers.
	root, path := registry.Key(int32(k.root.handle)), strings.Trim(k.Path, `\`)
	switch mode {
	case toCreate:
		return create(root, path, rights, 0)
	case toCreateVolatile:
		return create(root, path, rights, optionVolatile)
	}

	opened, err := registry.OpenKey(root, path, rights)
	return handle{opened}, err
}

// optionVolatile is REG_OPTION_VOLATILE.
const optionVolatile = 1

// create opens a key, and makes it first if it is missing.
func create(root registry.Key, path string, rights uint32, options uintptr) (openKey, error) {
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}

	var opened registry.Key
	status, _, _ := createKey.Call(uintptr(root), uintptr(unsafe.Pointer(wide)), 0, 0, options, uintptr(rights), 0,
		uintptr(unsafe.Pointer(&opened)), 0)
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
	// The value can grow between two calls, so even the size that Windows asks for may not do.
	raw := make([]byte, 256)
	for {
		size, kind, err := h.GetValue(name, raw)
		if err == nil {
			return Data{kind, raw[:size]}, nil
		}
		if !errors.Is(err, registry.ErrShortBuffer) {
			return Data{}, err
		}
		raw = make([]byte, size)
	}
}

func (h handle) set(name string, data Data) error {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return err
	}

	status, _, _ := setRawValue.Call(uintptr(h.Key), uintptr(unsafe.Pointer(wide)), 0, uintptr(data.kind),
		uintptr(unsafe.Pointer(unsafe.SliceData(data.raw))), uintptr(len(data.raw)))
	return errorOf(status)
}

// broadcast tells every window that the environment has changed, and reports whether that worked.
func broadcast() bool {
	const (
		everyWindow    = 0xffff // HWND_BROADCAST
		settingChanged = 0x1a   // WM_SETTINGCHANGE
		skipHung       = 0x2    // SMTO_ABORTIFHUNG
		timeoutMillis  = 5000
	)

	area := windows.StringToUTF16Ptr("Environment")
	sent, _, _ := sendMessage.Call(
		everyWindow, settingChanged, 0, uintptr(unsafe.Pointer(area)), skipHung, timeoutMillis, 0)
	return sent != 0
}
