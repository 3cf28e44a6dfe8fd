// Package daemon holds what the controller and the agent both do to start.
package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/beside"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/logging"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/host/winacl"
)

// ErrLocked reports a data folder that another daemon is using.
var ErrLocked = errors.New("another brine is using it")

// Process is a daemon's hold on its log, data folder and pid file.
type Process struct {
	Log zerolog.Logger

	logFile io.Closer
	unlock  func()
	pidFile string
}

// CauseVariable tells a `brine call` which reaction's job has started it.
const CauseVariable = "BRINE_CAUSE"

// Start opens the log, reports on the settings, locks the data folder, if there is one, and writes the pid file.
func Start(settings *config.Common, stderr io.Writer) (*Process, error) {
	// A reaction may have started this daemon, and is not the cause of all that it does.
	_ = os.Unsetenv(CauseVariable)
	DropSecretVariables()
	notifySocket()

	if len(settings.Refusals) > 0 {
		return nil, errors.New(strings.Join(settings.Refusals, "\n"))
	}
	if err := Protect(settings); err != nil {
		return nil, err
	}
	if stderr == nil {
		stderr = os.Stderr
	}
	log, logFile, err := logging.New(stderr, settings.LogLevel, settings.LogFile, settings.LogLevelLogfile)
	if err != nil {
		return nil, err
	}
	p := &Process{Log: log, logFile: logFile}
	for _, warning := range settings.Warnings {
		log.Warn().Msg(warning)
	}
	if settings.DataDir != "" {
		p.unlock, err = Lock(settings.DataDir)
	}
	if beside.SaltOwnsPidFile(settings) {
		log.Warn().Str("pidfile", settings.PidFile).Msg("the pid file is left to Salt: give brine its own with --pid-file")
	} else if err == nil {
		if err = p.writePID(settings.PidFile); err != nil {
			err = fmt.Errorf("pidfile: %w", err)
		}
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// MakePrivateDir creates a folder that only its owner may enter, under parents that anyone may.
func MakePrivateDir(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	return winacl.MakePrivateDir(dir)
}

// Lock makes a data folder, and holds it against other daemons until unlock is called.
func Lock(dir string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(dir, "lock"))
	if err = MakePrivateDir(dir); err == nil {
		var locked bool
		if locked, err = lock.TryLock(); err == nil && !locked {
			err = ErrLocked
		}
	}
	if err != nil {
		return nil, fmt.Errorf("data_dir %s: %w", dir, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (p *Process) writePID(path string) error {
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	p.pidFile = path
	return atomicfile.Write(path, []byte(strconv.Itoa(os.Getpid())+"\n"), 0o644)
}

// Close gives up what Start took.
func (p *Process) Close() {
	if p.pidFile != "" {
		_ = os.Remove(p.pidFile)
	}
	if p.unlock != nil {
		p.unlock()
	}
	_ = p.logFile.Close()
}
