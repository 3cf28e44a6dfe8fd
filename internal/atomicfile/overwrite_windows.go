package atomicfile

import (
	"io/fs"
	"os"
)

// copyOwner leaves the file with the access rules of its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
