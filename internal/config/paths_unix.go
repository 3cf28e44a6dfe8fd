//go:build unix

package config

func systemRoot() string { return "/" }

func systemSettingsDirs() (own, salts string) { return "/etc/brine", "/etc/salt" }
