package config

import (
	"cmp"
	"os"
	"path/filepath"
)

func programData() string { return cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`) }

// systemRoot is the default root_dir.
func systemRoot() string { return filepath.Join(programData(), "brine") }

func systemSettingsDirs() (own, salts string) {
	return filepath.Join(systemRoot(), "conf"), filepath.Join(programData(), "Salt Project", "Salt", "conf")
}
