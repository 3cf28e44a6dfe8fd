//go:build !linux

package unpack

import (
	"io/fs"
	"os"
)

func imitate(*os.File, string, fs.FileInfo) error { return nil }

func isMountPoint(string) bool { return false }
