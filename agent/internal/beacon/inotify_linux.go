package beacon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	inotifyBuffer = 16 << 10
	// maxInotifyReads ends a poll at files that never rest. It is far more than the kernel queues.
	maxInotifyReads = 512
)

// inotify uses the system calls, since Salt's masks name changes that portable libraries hide.
type inotify struct {
	rules []*rule
	bits  map[string]uint32

	fd int
	// watches holds, by descriptor, each use of it: two rules may reach one file.
	watches map[int][]watch
	roots   map[*rule]int
	// moving is the cookie of the last folder that left a watched one.
	moving uint32

	// What the current poll has found.
	events []*value.Dict
	fault  error
}

type watch struct {
	*rule
	at string
}

func (w *inotify) Poll(*function.Call) ([]*value.Dict, error) {
	if w.fd < 0 {
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			return nil, fmt.Errorf("start inotify, which fs.inotify.max_user_instances limits: %w", err)
		}
		w.fd, w.watches, w.roots = fd, map[int][]watch{}, map[*rule]int{}
	}
	w.events, w.fault = nil, nil
	w.drain()
	for _, r := range w.rules {
		w.arm(r)
	}
	return w.events, w.fault
}

// arm watches what stands at a rule's path now, which may be new or another file than before.
func (w *inotify) arm(r *rule) {
	wd, old := w.add(r, r.path), w.roots[r]
	if wd == old {
		return
	}
	if slices.Contains(w.watches[old], watch{r, r.path}) {
		// It was moved away, or replaced while something held it open.
		w.emit(r.path, r.path, unix.IN_IGNORED)
	}
	w.forget(r, r.path, wd)
	w.roots[r] = wd
	if wd > 0 && r.recurse {
		w.descend(r, r.path, false)
	}
}

// add returns the descriptor, or 0 if the path cannot be watched.
func (w *inotify) add(r *rule, path string) int {
	mask := r.kernelMask()
	if path != r.path {
		mask |= unix.IN_DONT_FOLLOW | unix.IN_ONLYDIR
	}
	wd, err := unix.InotifyAddWatch(w.fd, path, mask)
	switch {
	case err == nil:
		if !slices.Contains(w.watches[wd], watch{r, path}) {
			w.watches[wd] = append(w.watches[wd], watch{r, path})
		}
		return wd
	case errors.Is(err, unix.ENOSPC):
		w.fault = errors.New("some files are not watched, since fs.inotify.max_user_watches is reached")
	case !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR):
		w.fault = fmt.Errorf("watch %s: %w", path, err)
	}
	return 0
}

// descend watches the folders beneath dir. In a new one, it reports what was made before the watch was.
func (w *inotify) descend(r *rule, dir string, isNew bool) {
	entries, _ := os.ReadDir(dir) // it may be a file, or gone
	for _, entry := range entries {
		path, change := filepath.Join(dir, entry.Name()), uint32(unix.IN_CREATE)
		if entry.IsDir() {
			change |= unix.IN_ISDIR
		}
		if isNew && r.reports(change, path) {
			w.emit(dir, path, change)
		}
		if entry.IsDir() {
			w.addTree(r, path, isNew)
		}
	}
}

func (w *inotify) addTree(r *rule, dir string, isNew bool) {
	if !r.excluded(dir) && w.add(r, dir) > 0 {
		w.descend(r, dir, isNew)
	}
}

// forget drops a rule's watches at and beneath a path, but for one descriptor.
func (w *inotify) forget(r *rule, path string, keep int) {
	for wd, uses := range w.watches {
		if wd == keep {
			continue
		}
		w.watches[wd] = slices.DeleteFunc(uses, func(use watch) bool {
			return use.rule == r && (use.at == path || strings.HasPrefix(use.at, path+"/"))
		})
		if len(w.watches[wd]) == 0 {
			delete(w.watches, wd)
			_, _ = unix.InotifyRmWatch(w.fd, uint32(wd)) // the kernel may have ended it already
		}
	}
}

func (w *inotify) drain() {
	var buffer [inotifyBuffer]byte
	for range maxInotifyReads {
		n, err := unix.Read(w.fd, buffer[:])
		if err != nil {
			if !errors.Is(err, unix.EAGAIN) {
				w.fault = fmt.Errorf("read from inotify: %w", err)
			}
			return
		}
		for rest := buffer[:n]; len(rest) >= unix.SizeofInotifyEvent; {
			var head unix.InotifyEvent
			_, _ = binary.Decode(rest, binary.NativeEndian, &head) // the length is checked
			name := rest[unix.SizeofInotifyEvent:][:head.Len]
			rest = rest[unix.SizeofInotifyEvent+len(name):]
			w.take(head, string(bytes.TrimRight(name, "\x00")))
		}
	}
}

func (w *inotify) take(event unix.InotifyEvent, name string) {
	if event.Mask&unix.IN_Q_OVERFLOW != 0 {
		w.fault = errors.New("changes were lost, since more came at once than fs.inotify.max_queued_events")
		for _, r := range w.rules {
			if r.recurse && r.autoAdd {
				w.descend(r, r.path, false)
			}
		}
		return
	}
	uses, reported := slices.Clone(w.watches[int(event.Wd)]), false
	if event.Mask&unix.IN_IGNORED != 0 {
		delete(w.watches, int(event.Wd))
	}
	for _, use := range uses {
		path := filepath.Join(use.at, name)
		if !reported && use.reports(event.Mask, path) {
			w.emit(use.at, path, event.Mask)
			reported = true
		}
		if event.Mask&unix.IN_ISDIR != 0 && name != "" {
			w.followFolder(use.rule, path, event)
		}
	}
}

func (w *inotify) followFolder(r *rule, path string, event unix.InotifyEvent) {
	switch {
	case event.Mask&unix.IN_MOVED_FROM != 0:
		w.forget(r, path, 0)
		w.moving = event.Cookie
	case event.Mask&unix.IN_MOVED_TO != 0 && (r.autoAdd || r.recurse && event.Cookie == w.moving):
		w.addTree(r, path, false)
	case event.Mask&unix.IN_CREATE != 0 && r.autoAdd:
		w.addTree(r, path, true)
	}
}

func (w *inotify) emit(watched, path string, mask uint32) {
	change := ""
	for name, bit := range w.bits {
		if mask&bit != 0 {
			change = "IN_" + strings.ToUpper(name)
		}
	}
	if mask&unix.IN_ISDIR != 0 {
		change += "|IN_ISDIR"
	}

	data := value.NewDict().Set("tag", value.Str(watched)).Set("path", value.Str(path)).Set("change", value.Str(change))
	w.events = append(w.events, data)
}

func (w *inotify) Close() error {
	fd := w.fd
	w.fd = -1
	if fd < 0 {
		return nil
	}
	return unix.Close(fd)
}
