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

// Process holds a daemon's log, the lock on its data folder, and its pid file.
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
	notifySocket() // takes its variable out of the environment too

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
	if err := p.claimFiles(settings); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// claimFiles locks the data folder and writes the pid file.
func (p *Process) claimFiles(settings *config.Common) error {
	if settings.DataDir != "" {
		unlock, err := Lock(settings.DataDir)
		if err != nil {
			return err
		}
		p.unlock = unlock
	}

	if beside.SaltOwnsPidFile(settings) {
		p.Log.Warn().Str("pidfile", settings.PidFile).
			Msg("the pid file is left to Salt: give brine its own with --pid-file")
		return nil
	}
	if err := p.writePID(settings.PidFile); err != nil {
		return fmt.Errorf("pidfile: %w", err)
	}
	return nil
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
	if err := MakePrivateDir(dir); err != nil {
		return nil, fmt.Errorf("data_dir %s: %w", dir, err)
	}

	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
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
