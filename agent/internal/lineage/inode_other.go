//go:build !unix

package lineage

// inode has no counterpart here. The path tells a copy on the same machine.
func inode(string) (number uint64, changed int64) { return 0, 0 }
