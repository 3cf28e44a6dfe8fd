package config

import (
	"cmp"
	"os"
	"path/filepath"
)

func programData() string { return cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`) }

// SystemRoot is the default root_dir.
func SystemRoot() string { return filepath.Join(programData(), "brine") }

func systemSettingsDirs() (own, salts string) {
	return filepath.Join(SystemRoot(), "conf"), filepath.Join(programData(), "Salt Project", "Salt", "conf")
}
