package returner

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// Returns hold secrets, so what is created for them is closed to others.
const (
	fileMode   = 0o640
	folderMode = 0o750
)

func encode(v value.Value) ([]byte, error) {
	return value.EncodeJSON(v, value.JSONStyle{Strict: true})
}

// toFile appends a line with one write, which keeps it whole beside other writers.
func toFile(c *module.Call, ret *value.Dict) error {
	path := optionsOf(c, "rawfile_json", ret).text("filename", "/var/log/salt/events")
	line, err := encode(ret)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), folderMode)); err != nil {
		return err
	}
	// Without O_NONBLOCK, a pipe that nobody reads would never open.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, fileMode)
	if err != nil {
		return err
	}
	if deadline, ok := c.Ctx.Deadline(); ok {
		_ = file.SetWriteDeadline(deadline) // only a pipe has one
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}
