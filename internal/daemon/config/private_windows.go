package config

import "io/fs"

// isOpenToOthers has no mode to go by. A daemon closes its folders to other users when it starts.
func isOpenToOthers(fs.FileInfo, *written) bool { return false }
