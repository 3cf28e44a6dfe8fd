package fileops

import (
	"crypto/rand"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"sync"
	"time"
)

const (
	// draftPrefix differs from ".brine-", because the first release writes under that prefix without a lock.
	draftPrefix = ".brine-draft-"
	// companionSuffix marks a draft that cannot be locked: a link, or a tree. The lock is on the name without it.
	companionSuffix = ".new"
	// sweepInterval spares a folder that gets many files from being listed for each of them.
	sweepInterval = time.Minute
	// abandonedAfter is the age at which a draft counts as left behind, where there are no locks to tell.
	abandonedAfter = 24 * time.Hour
)

var draftName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\.brine-draft-[A-Z2-7]{26}$`) })

// Draft is a file that will take another's place. It is locked while it is open, so one that nobody has locked was
// left by a crash. Call Discard when done with it, also after Commit.
type Draft struct {
	*os.File
	folder *folder
	name   string
	// ownsFolder is set if Discard must close the folder.
	ownsFolder bool
}

// NewDraft starts one of brine's own files in a folder, for package atomicfile. It keeps nothing of the file that it
// will replace. A mode that gives nothing to group or others makes it private on Windows too.
func NewDraft(dir string, mode fs.FileMode) (*Draft, error) {
	p, err := locate(dir, followLink)
	if err != nil {
		return nil, err
	}
	defer p.close()

	inside, err := p.enter()
	if err != nil {
		return nil, err
	}
	d, err := inside.newDraft(runtime.GOOS != "windows" || mode&0o077 == 0)
	if err != nil {
		inside.close()
		return nil, p.fail("write in", err)
	}
	d.ownsFolder = true

	if err := d.Chmod(mode); err != nil {
		d.Discard()
		return nil, p.fail("write in", err)
	}
	return d, nil
}

// newDraft makes a draft in the folder. Unless it is private, it has the mode that the umask gives a new file.
func (f *folder) newDraft(private bool) (*Draft, error) {
	f.sweep()

	for range 3 {
		d := &Draft{folder: f, name: draftPrefix + rand.Text()}
		var err error
		if private {
			d.File, err = f.createPrivate(d.name)
		} else {
			d.File, err = f.create(d.name, os.O_RDWR, 0o666)
		}
		if err != nil {
			return nil, err
		}

		// Another process's sweep can come between the making and the locking.
		locked, lockErr := tryLock(d.File)
		_, lookErr := f.look(d.name)
		if lookErr == nil && (locked || lockErr != nil) { // some file systems have no locks
			return d, nil
		}
		d.Discard()
	}
	return nil, errSwapped
}

// companion returns a free name beside the draft, which is cleared along with it.
func (d *Draft) companion() string { return d.name + companionSuffix }

// Commit gives the draft a name in its folder, in place of any file or link there. It does not wait for the disk.
func (d *Draft) Commit(name string) error {
	if runtime.GOOS == "windows" { // Windows cannot rename a file that is open
		if err := d.Close(); err != nil {
			return err
		}
	}
	return d.folder.renameOver(d.name, name)
}

// Discard closes the draft, and removes what is left of it and its companion. What it cannot remove, a later sweep
// does. Call it only once.
func (d *Draft) Discard() {
	if companion, err := d.folder.placeOf(d.companion()); err == nil {
		_ = companion.removeAll()
	}
	_ = d.Close()
	_ = d.folder.unlink(d.name)

	if d.ownsFolder {
		d.folder.close()
	}
}

// swept holds the folders that were cleared of drafts in the present interval.
var swept struct {
	sync.Mutex
	since   time.Time
	folders map[string]bool
}

func dueForSweep(path string) bool {
	swept.Lock()
	defer swept.Unlock()

	if time.Since(swept.since) > sweepInterval {
		swept.since, swept.folders = time.Now(), map[string]bool{}
	}
	due := !swept.folders[path]
	swept.folders[path] = true
	return due
}

// sweep removes the drafts that crashes left in the folder. It is no reason for a write to fail.
func (f *folder) sweep() {
	if !dueForSweep(f.path) {
		return
	}

	names, _ := f.names()
	for _, name := range names {
		if name[0] != '.' || !draftName().MatchString(name) {
			continue
		}
		p, err := f.placeOf(name)
		if err != nil || p.info == nil || !p.info.Mode().IsRegular() {
			continue
		}
		file, err := p.open(os.O_RDWR)
		if err != nil {
			continue
		}

		if isAbandoned(file, p.info) {
			abandoned := &Draft{File: file, folder: f, name: name}
			abandoned.Discard()
		} else {
			_ = file.Close()
		}
	}
}

func isAbandoned(file *os.File, info fs.FileInfo) bool {
	free, err := tryLock(file)
	if err != nil {
		return time.Since(info.ModTime()) > abandonedAfter
	}
	return free
}
