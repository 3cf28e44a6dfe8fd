package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// layers holds the two halves of the overlay, which no path leads to from inside the Box.
type layers struct{ lower, upper *os.Root }

func (l *layers) open(lower, upper string) error {
	var lowerErr, upperErr error
	l.lower, lowerErr = os.OpenRoot(lower)
	l.upper, upperErr = os.OpenRoot(upper)
	return errors.Join(lowerErr, upperErr)
}

func (l *layers) changes() (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(l.upper.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}

		// The overlay copies a folder as soon as anything beneath it is written.
		original, err := l.lower.Lstat(path)
		if err != nil || !info.IsDir() || describe(original) != describe(info) {
			files["/"+path] = describe(info)
		}
		return nil
	})
	return files, err
}

func describe(info fs.FileInfo) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	text := fmt.Sprintf("%v %d:%d", info.Mode(), stat.Uid, stat.Gid)
	// A removed file is a character device, and all of those share one inode.
	if info.IsDir() || info.Mode()&fs.ModeCharDevice != 0 {
		return text
	}
	return fmt.Sprintf("%s, %d bytes, inode %d, changed at %d", text, stat.Size, stat.Ino, stat.Ctim.Nano())
}
