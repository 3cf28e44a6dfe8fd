package fileops

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Backups keeps old versions of files in a folder, laid out and named as Salt does.
type Backups struct{ root string }

// BackupsIn returns the backups in an agent's cache folder.
func BackupsIn(cacheDir string) Backups { return Backups{filepath.Join(cacheDir, "file_backup")} }

// Backup is one old version.
type Backup struct {
	// Name is the base name of the original.
	Name, Path string
	Time       time.Time
	Size       int64
}

// stampLayout is the time at the end of a backup's name. The name has an underscore in place of the dot.
func stampLayout() string {
	if runtime.GOOS == "windows" {
		return "Mon_Jan_02_15-04-05.000000_2006"
	}
	return "Mon_Jan_02_15:04:05.000000_2006"
}

func (b Backups) folderFor(dir string) string {
	volume := filepath.VolumeName(dir)
	return filepath.Join(b.root, strings.ReplaceAll(volume, ":", "_"), filepath.Clean("/"+dir[len(volume):]))
}

// Save keeps the present version of a file.
func (b Backups) Save(path string) error {
	dir := b.folderFor(filepath.Dir(path))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	stamp := strings.Replace(time.Now().Format(stampLayout()), ".", "_", 1)
	return CopyFile(path, filepath.Join(dir, filepath.Base(path)+"_"+stamp))
}

// In returns the backups of all the files in a folder, newest first.
func (b Backups) In(dir string) ([]Backup, error) {
	folder := b.folderFor(dir)
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []Backup
	for _, entry := range entries {
		original, made, isBackup := parseBackupName(entry.Name())
		info, err := entry.Info()
		if isBackup && err == nil {
			path := filepath.Join(folder, entry.Name())
			found = append(found, Backup{Name: original, Path: path, Time: made, Size: info.Size()})
		}
	}

	slices.SortFunc(found, func(a, b Backup) int { return b.Time.Compare(a.Time) })
	return found, nil
}

// parseBackupName splits a name into the original's name, an underscore and a time stamp.
func parseBackupName(name string) (original string, made time.Time, ok bool) {
	layout := stampLayout()
	stampStart := len(name) - len(layout)
	if stampStart < len("x_") {
		return "", time.Time{}, false
	}

	// Package time reads a fraction of a second only after a dot.
	stamp := []byte(name[stampStart:])
	stamp[strings.IndexByte(layout, '.')] = '.'
	made, err := time.ParseInLocation(layout, string(stamp), time.Local)
	return name[:stampStart-1], made, err == nil
}

// Of returns the backups of one file, newest first.
func (b Backups) Of(path string) ([]Backup, error) {
	all, err := b.In(filepath.Dir(path))
	return slices.DeleteFunc(all, func(backup Backup) bool { return backup.Name != filepath.Base(path) }), err
}
