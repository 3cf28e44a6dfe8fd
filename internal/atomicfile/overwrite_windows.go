package atomicfile

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to add to the access list, which names the owner.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
