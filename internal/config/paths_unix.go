//go:build unix

package config

// systemRoot is the default root_dir.
func systemRoot() string { return "/" }

func systemSettingsDirs() (own, salts string) { return "/etc/brine", "/etc/salt" }
