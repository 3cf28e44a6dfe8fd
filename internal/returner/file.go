package returner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Returns hold secrets, so what is created for them is closed to others.
const (
	fileMode   = 0o640
	folderMode = 0o750
)

func encode(v value.Value) ([]byte, error) {
	return value.EncodeJSON(v, value.JSONStyle{Strict: true})
}

func toFile(c *function.Call, ret *value.Dict) error {
	line, err := encode(ret)
	if err != nil {
		return err
	}
	return appendToFile(c, optionsOf(c, "rawfile_json", ret), append(line, '\n'), false)
}

// appendToFile makes a single write, which keeps the lines whole beside other writers.
func appendToFile(c *function.Call, o options, lines []byte, sync bool) error {
	file, err := openLog(o.text("filename", "/var/log/salt/events"))
	if err != nil {
		return err
	}

	if deadline, ok := c.Ctx.Deadline(); ok {
		_ = file.SetWriteDeadline(deadline) // only a pipe has one
	}
	_, err = file.Write(lines)
	if err == nil && sync {
		// A pipe or a device cannot be synced.
		if info, statErr := file.Stat(); statErr == nil && info.Mode().IsRegular() {
			err = file.Sync()
		}
	}
	return errors.Join(err, file.Close())
}

// openLog opens a file for appending, and makes it if it is missing.
func openLog(path string) (*os.File, error) {
	// Without O_NONBLOCK, a pipe that nobody reads would never open.
	const flag = os.O_WRONLY | os.O_APPEND | syscall.O_NONBLOCK
	file, err := fileops.OpenExisting(path, flag)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}

	resolved, err := fileops.Resolve(path)
	if err != nil {
		return nil, err
	}
	if err := makeFolderOf(resolved); err != nil {
		return nil, err
	}
	folder, err := fileops.OpenRoot(filepath.Dir(resolved))
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	file, err = folder.OpenFile(filepath.Base(resolved), flag|os.O_CREATE|os.O_EXCL, fileMode)
	if errors.Is(err, fs.ErrExist) { // another writer was quicker
		return fileops.OpenExisting(path, flag)
	}
	return file, err
}

func makeFolderOf(path string) error {
	return fileops.MakeDirs(filepath.Dir(path), fileops.Perms{Mode: fileops.UnixMode(folderMode)})
}
