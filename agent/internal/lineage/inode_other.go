//go:build !unix

package lineage

// inode has no counterpart here. The path tells a copy on the same machine.
func inode(string) string { return "" }
