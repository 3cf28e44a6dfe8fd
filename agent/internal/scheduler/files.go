package scheduler

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/yamlfile"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/schedule"
)

const (
	// header tells brine's _schedule.conf from Salt's, which drops it at its next write.
	header   = "# brine's schedule functions rewrite this file.\n"
	lockPoll = 10 * time.Millisecond
)

// The files in the schedule's own folder.
const (
	// forkFile stands in for a _schedule.conf that is, or may become, Salt's.
	forkFile = "saved.conf"
	// notesFile holds the changes that are not saved there, and requests to the daemon.
	notesFile = "notes.yaml"
	// pillarFile holds what scheduling needs of the last pillar, and marksFile each job's Mark.
	pillarFile = "pillar.yaml"
	marksFile  = "marks.json"
	// editLock is held while the saved file or the notes are open, and daemonLock while a daemon runs.
	editLock   = "edit.lock"
	daemonLock = "daemon.lock"
)

// files is where the schedule is kept.
type files struct {
	dataDir string
	// conf is the path of _schedule.conf.
	conf string
	// saltKey exists if a Salt minion uses the same settings, and so would read what brine put in conf.
	saltKey string
}

func filesOf(settings *config.Agent) files {
	folder := "minion.d"
	if pattern, ok := settings.Opts.At("default_include").(value.Str); ok && pattern != "" {
		folder = filepath.Dir(string(pattern))
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(settings.Dir, folder)
	}

	return files{
		dataDir: settings.DataDir,
		conf:    filepath.Join(folder, "_schedule.conf"),
		saltKey: filepath.Join(settings.Dir, "pki", "minion", "minion.pem"),
	}
}

func (f files) path(name string) string { return filepath.Join(f.dataDir, "schedule", name) }

func (f files) makeFolder() error {
	return errors.Join(daemon.MakePrivateDir(f.dataDir), os.MkdirAll(f.path(""), 0o700))
}

func (f files) lock(ctx context.Context, name string) (*flock.Flock, error) {
	lock := flock.New(f.path(name))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("lock the schedule: %w", err)
	}
	return lock, nil
}

func (f files) daemonRuns() bool {
	probe := flock.New(f.path(daemonLock))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func writeMap(path string, dict *value.Dict) error {
	text, err := yaml.Dump(dict, yaml.Style{})
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return atomicfile.Write(path, []byte(header+text), 0o600)
}

func mapAt(dict *value.Dict, key string) *value.Dict {
	inner, _ := dict.At(key).(*value.Dict)
	return inner.Copy()
}

// changes is all that was done to the schedule at run time.
type changes struct {
	saved, unsaved, exceptions *value.Dict
	// run and reload are requests that the daemon has yet to take.
	run    []value.Value
	reload bool
}

func (c changes) notes() *value.Dict {
	return value.NewDict().Set("unsaved", c.unsaved.Copy()).Set("exceptions", c.exceptions.Copy()).
		Set("run", value.NewList(c.run...)).Set("reload", value.Bool(c.reload))
}

func (f files) savedPath() string {
	if exists(f.path(forkFile)) {
		return f.path(forkFile)
	}
	return f.conf
}

func (f files) readLocked() (changes, error) {
	saved, savedErr := yamlfile.LoadMap(f.savedPath())
	notes, notesErr := yamlfile.LoadMap(f.path(notesFile))
	run, _ := value.Sequence(notes.At("run"))

	found := changes{
		saved: mapAt(saved, "schedule"), unsaved: mapAt(notes, "unsaved"), exceptions: mapAt(notes, "exceptions"),
		run: run, reload: value.Truth(notes.At("reload")),
	}
	return found, errors.Join(savedErr, notesErr)
}

// read creates no folder. It locks if it can, because Windows cannot replace a file that is being read.
func (f files) read(ctx context.Context) (changes, error) {
	if lock, err := f.lock(ctx, editLock); err == nil {
		defer lock.Close()
	}
	return f.readLocked()
}

// edit writes only the files whose contents change.
func (f files) edit(ctx context.Context, edit func(*changes) error) error {
	if err := f.makeFolder(); err != nil {
		return err
	}
	lock, err := f.lock(ctx, editLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	old, err := f.readLocked()
	if err != nil {
		return err
	}
	edited := old
	if err := edit(&edited); err != nil {
		return err
	}
	if !value.Equal(old.saved, edited.saved) {
		if err := f.saveLocked(edited.saved); err != nil {
			return err
		}
	}
	if value.Equal(old.notes(), edited.notes()) {
		return nil
	}
	return writeMap(f.path(notesFile), edited.notes())
}

func (f files) saveLocked(saved *value.Dict) error {
	path := f.savedPath()
	old, err := os.ReadFile(path)
	writtenBySalt := err == nil && !bytes.HasPrefix(old, []byte(header))
	if writtenBySalt || exists(f.saltKey) {
		path = f.path(forkFile)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return writeMap(path, value.NewDict().Set("schedule", saved))
}

// fileVersions tells cheaply whether the changes may differ. A missing file is nil.
type fileVersions [3]fs.FileInfo

func (f files) fileVersions() (s fileVersions) {
	for i, path := range []string{f.conf, f.path(forkFile), f.path(notesFile)} {
		s[i], _ = os.Stat(path)
	}
	return s
}

func (s fileVersions) equal(other fileVersions) bool {
	return slices.EqualFunc(s[:], other[:], func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == nil && b == nil
		}
		return a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && os.SameFile(a, b)
	})
}

type storedMarks struct {
	Version int                      `json:"v"`
	Marks   map[string]schedule.Mark `json:"marks"`
}

func (f files) readMarks() (map[string]schedule.Mark, error) {
	var stored storedMarks
	data, err := os.ReadFile(f.path(marksFile))
	if err == nil {
		err = bus.DecodeJSON(data, &stored)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil || stored.Marks == nil {
		return map[string]schedule.Mark{}, err
	}
	return stored.Marks, nil
}

func (f files) writeMarks(marks map[string]schedule.Mark) error {
	data, err := json.Marshal(storedMarks{bus.FormatVersion, marks})
	if err != nil {
		return err
	}
	return atomicfile.Write(f.path(marksFile), data, 0o600)
}
