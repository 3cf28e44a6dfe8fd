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

// stampLayout is how a backup's name ends, but for an underscore in place of the dot.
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
	folder, layout := b.folderFor(dir), stampLayout()
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []Backup
	for _, entry := range entries {
		cut := len(entry.Name()) - len(layout)
		info, err := entry.Info()
		if cut < 2 || err != nil {
			continue
		}
		stamp := []byte(entry.Name()[cut:])
		stamp[strings.IndexByte(layout, '.')] = '.'
		if made, err := time.ParseInLocation(layout, string(stamp), time.Local); err == nil {
			found = append(found, Backup{entry.Name()[:cut-1], filepath.Join(folder, entry.Name()), made, info.Size()})
		}
	}
	slices.SortFunc(found, func(a, b Backup) int { return b.Time.Compare(a.Time) })
	return found, nil
}

// Of returns the backups of one file, newest first.
func (b Backups) Of(path string) ([]Backup, error) {
	all, err := b.In(filepath.Dir(path))
	return slices.DeleteFunc(all, func(backup Backup) bool { return backup.Name != filepath.Base(path) }), err
}
