// Package fileops is the one way in which states and functions touch a file. It runs as root in folders that other
// users control, and whatever it reads, writes, copies or removes, these guarantees hold:
//
//   - A user's link leads only to that user's files. Each path is followed one name at a time, on folders that are
//     held open, so a swap of names cannot get around the rule. See [ErrUsersLink].
//   - A write that fails, or meets a full disk, leaves the old content. The drafts that a crash left in a folder are
//     cleared by the next write there.
//   - A file keeps the owners, mode, access list and extended attributes that it was not asked to change.
//   - A copy is never more open than its source, unless it is given another mode or other owners.
//   - Nothing is removed to make way until what replaces it is whole.
//
// Inside the package, a path is first turned into a place: a folder that is held open, and one name in it. All reading
// and writing goes through places. New content goes to a [Draft], which is then renamed.
//
// Exists, IsDir, IsFile, Glob and RealPath only ask, and follow any link. Never act on what RealPath returns, which
// has lost the links that the rule looks at: use Resolve.
//
// Windows has no owners of this kind, so there every link is followed. The package is safe for concurrent use.
package fileops
