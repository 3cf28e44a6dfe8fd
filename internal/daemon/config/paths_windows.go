package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/winacl"
)

func programData() string { return cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`) }

// SystemRoot is the default root_dir.
func SystemRoot() string { return filepath.Join(programData(), "brine") }

func systemSettingsDirs() (own, salts string) {
	return filepath.Join(SystemRoot(), "conf"), filepath.Join(programData(), "Salt Project", "Salt", "conf")
}

// checkTrusted fails for a file that another user could have planted.
func checkTrusted(path string) error { return winacl.CheckOwner(path) }
