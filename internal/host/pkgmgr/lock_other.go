//go:build !linux

package pkgmgr

func isLocked(string) bool { return false }
