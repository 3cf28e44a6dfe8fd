package file

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// permsFix is a change of one path's owners or mode.
type permsFix struct {
	// target is path, or what that leads to if it is a link to follow.
	path, target string
	perms        fileops.Perms
	changes      *value.Dict
	// info describes target.
	info fs.FileInfo
}

// permsFixes lists fixes, with a folder's before those of what it holds.
type permsFixes []permsFix

// add adds the fix that a path needs, if any. With follow, that is for what a link leads to.
func (fixes *permsFixes) add(path string, info fs.FileInfo, perms fileops.Perms, follow bool) error {
	target := path
	if fileops.IsLink(info) && follow {
		if !fileops.Exists(path) {
			return nil // it leads nowhere
		}

		var err error
		target, err = fileops.Resolve(path)
		if err != nil {
			return err
		}
		info, err = fileops.Stat(target)
		if err != nil {
			return err
		}
	}

	if changes := perms.Changes(info); changes.Len() > 0 {
		*fixes = append(*fixes, permsFix{path, target, perms, changes, info})
	}
	return nil
}

// fixes returns those that the folder needs, and with recurse all below it.
func (f *wantedFolder) fixes(ctx context.Context, top fs.FileInfo) (permsFixes, error) {
	fixes, err := f.fixesOfTop(top)
	if err != nil || len(f.recurse) == 0 {
		return fixes, err
	}

	var forDirs, forFiles fileops.Perms
	if f.recurses("user") {
		forDirs.User, forFiles.User = f.perms.User, f.perms.User
	}
	if f.recurses("group") {
		forDirs.Group, forFiles.Group = f.perms.Group, f.perms.Group
	}
	if f.recurses("mode") {
		forDirs.Mode, forFiles.Mode = f.perms.Mode, f.fileMode
	}

	err = fileops.Walk(ctx, f.path, func(path string, info fs.FileInfo, depth int) error {
		isDir := info.IsDir() || fileops.IsLink(info) && fileops.IsDir(path)
		switch {
		case isDir && f.args.MaxDepth.Set && depth > f.args.MaxDepth.Value:
			return fs.SkipDir
		case isDir && !f.recurses("ignore_dirs"):
			return fixes.add(path, info, forDirs, f.args.FollowSymlinks)
		case !isDir && !f.recurses("ignore_files"):
			return fixes.add(path, info, forFiles, f.args.FollowSymlinks)
		}
		return nil
	})
	return fixes, err
}

func (f *wantedFolder) fixesOfTop(top fs.FileInfo) (permsFixes, error) {
	if f.args.ChildrenOnly {
		return nil, nil
	}

	var fixes permsFixes
	if err := fixes.add(f.path, top, f.perms, f.args.FollowSymlinks); err != nil {
		return nil, err
	}

	// A link that becomes a user's would lead nowhere any more, unless its folder became that user's too.
	if len(fixes) == 1 && fixes[0].target == f.path && fileops.IsLink(top) && fixes[0].changes.Has("user") {
		if err := fixes.add(f.path, top, fileops.Perms{User: f.perms.User}, true); err != nil {
			return nil, err
		}
		slices.Reverse(fixes) // so that the link's own changes are the ones reported
	}
	return fixes, nil
}

// applyFixes returns the error of each fix, or nil.
func applyFixes(fixes []permsFix) []error {
	// Count the names that each file with several has inside the tree.
	namesByInode := map[uint64][]fs.FileInfo{}
	for _, fix := range fixes {
		details := fileops.DetailsOf(fix.info)
		if details.Links < 2 || fix.info.IsDir() || fix.path != fix.target {
			continue
		}
		if names := namesByInode[details.Inode]; names == nil || os.SameFile(names[0], fix.info) {
			namesByInode[details.Inode] = append(names, fix.info)
		}
	}

	// Children go first. Once a folder is the user's, a file in it with several names could be that user's hard link.
	failures := make([]error, len(fixes))
	for i, fix := range slices.Backward(fixes) {
		names := namesByInode[fileops.DetailsOf(fix.info).Inode]
		if names != nil && uint64(len(names)) == fileops.DetailsOf(names[0]).Links {
			failures[i] = fix.perms.ApplyToEnclosed(fix.target, names[0])
		} else {
			failures[i] = fix.perms.Apply(fix.target)
		}
	}
	return failures
}
