//go:build unix && !linux

package state

import "io/fs"

func withUmask(mask fs.FileMode, work func()) { withProcessUmask(mask, work) }
