//go:build unix

package config

// SystemRoot is the default root_dir.
func SystemRoot() string { return "/" }

func systemSettingsDirs() (own, salts string) { return "/etc/brine", "/etc/salt" }
