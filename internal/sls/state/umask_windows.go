package state

import "io/fs"

// withUmask only runs work: Windows has no umask, and Salt ignores it there.
func withUmask(_ fs.FileMode, work func()) { work() }
