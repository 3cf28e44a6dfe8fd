package fileserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Options say what a Server serves.
type Options struct {
	// Roots maps each environment to a list of folders, as file_roots does.
	// The first folder that has a path provides it.
	Roots                   *value.Dict
	IgnoreGlob, IgnoreRegex []string
	// SkipLinkedDirs leaves out what lies behind links to folders, and
	// SkipLinkedFiles leaves out links to files.
	SkipLinkedDirs, SkipLinkedFiles bool
	// FollowOutside also follows the links that lead out of the roots.
	FollowOutside bool
	// Settings goes into each manifest.
	Settings string
	// Index, if set, is a file that keeps the hashes of large files between runs.
	Index string
}

// StateOptions returns the options for the tree behind salt://.
func StateOptions(settings *config.Common) Options {
	return Options{
		Roots:           settings.FileRoots,
		IgnoreGlob:      settings.FileIgnoreGlob,
		IgnoreRegex:     settings.FileIgnoreRegex,
		SkipLinkedDirs:  !settings.FollowSymlinks,
		SkipLinkedFiles: settings.IgnoreSymlinks,
		Index:           indexPath(settings.CacheDir),
	}
}

// PillarOptions returns the options for the pillar tree. Its links may lead anywhere, since
// no agent can ask for a file of it by name.
func PillarOptions(settings *config.Common) Options {
	return Options{Roots: settings.PillarRoots, SkipLinkedDirs: !settings.FollowSymlinks, FollowOutside: true}
}

// ControllerSettings returns the Manifest.Settings of a controller's salt:// tree.
func ControllerSettings(opts *value.Dict) (string, error) {
	settings := value.NewDict()
	for _, key := range []string{
		"renderer", "jinja_env", "jinja_sls_env", "jinja_trim_blocks", "jinja_lstrip_blocks", "nodegroups",
		"state_top", "state_top_saltenv", "top_file_merging_strategy", "env_order", "default_top", "state_auto_order",
	} {
		settings.Set(key, opts.At(key))
	}

	// A controller can turn these on for all agents, but not off.
	for _, key := range []string{"failhard", "state_events"} {
		if value.Truth(opts.At(key)) {
			settings.Set(key, value.True)
		}
	}

	text, err := value.EncodeJSON(settings, value.JSONStyle{Compact: true})
	return string(text), err
}

// Server is the Source for folders on this machine. It serves regular files
// only, and nothing outside the roots without FollowOutside. It starts no work until asked.
//
// One scan runs at a time. A caller that gives up does not stop it.
type Server struct {
	options Options
	ignore  []*pyre.Regexp
	small   smallFiles

	mu sync.Mutex
	// next is the scan that has not begun yet, and so will see every edit made
	// until now. All who ask meanwhile share it.
	next     *round
	scanning bool
	latest   *scanned
}

// round is one scan, shared by its callers. result and err are set before done is closed.
type round struct {
	done   chan struct{}
	result *scanned
	err    error
}

// NewServer returns a server, or an error for a bad ignore pattern.
func NewServer(options Options) (*Server, error) {
	s := &Server{options: options}
	for _, pattern := range options.IgnoreRegex {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return nil, fmt.Errorf("file_ignore_regex: %w", err)
		}
		s.ignore = append(s.ignore, re)
	}
	return s, nil
}

// Manifest implements Source.
func (s *Server) Manifest(ctx context.Context, held string) (*Manifest, error) {
	result, err := s.fresh(ctx)
	if err != nil || result.manifest.Version == held {
		return nil, err
	}
	return result.manifest, nil
}

// fresh returns the result of a scan that began after the call.
func (s *Server) fresh(ctx context.Context) (*scanned, error) {
	s.mu.Lock()
	if s.next == nil {
		s.next = &round{done: make(chan struct{})}
	}
	mine := s.next
	if !s.scanning {
		s.scanning = true
		go s.scanWhileAsked()
	}
	s.mu.Unlock()

	select {
	case <-mine.done:
		return mine.result, mine.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// scanWhileAsked runs one scan after another until no caller is waiting.
func (s *Server) scanWhileAsked() {
	s.mu.Lock()
	defer s.mu.Unlock()

	for s.next != nil {
		current, previous := s.next, s.latest
		s.next = nil

		s.mu.Unlock()
		current.result, current.err = s.scan(previous)
		s.mu.Lock()

		if current.err == nil {
			s.latest = current.result
		}
		close(current.done)
	}
	s.scanning = false
}

// Content implements Source. Small files stay in memory for a while after an
// edit, so a job that began before it can finish.
func (s *Server) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	if offset < 0 || limit <= 0 {
		return nil, errors.New("the offset or the length of a read is out of range")
	}

	limit = min(limit, ChunkSize)
	if content, ok := s.small.get(hash); ok {
		content = content[min(offset, int64(len(content))):]
		return content[:min(limit, len(content))], nil
	}

	s.mu.Lock()
	latest := s.latest
	s.mu.Unlock()
	if chunk, err := latest.read(hash, offset, limit); !errors.Is(err, ErrChanged) {
		return chunk, err
	}

	// The file may have moved, or the client's manifest may be from another server of the same files.
	latest, err := s.fresh(ctx)
	if err != nil {
		return nil, err
	}
	return latest.read(hash, offset, limit)
}

// read returns part of a file, or ErrChanged if it is not as this scan found it. s may be nil.
func (s *scanned) read(hash string, offset int64, limit int) ([]byte, error) {
	if s == nil || s.byHash[hash] == (realPath{}) {
		return nil, ErrChanged
	}

	at := s.byHash[hash]
	file, info, err := at.open()
	if err != nil {
		return nil, ErrChanged
	}
	defer file.Close()

	// Whatever has taken the file's place may be something that is not served.
	if stampOf(info) != s.hashes[at].Stamp {
		return nil, ErrChanged
	}

	chunk := make([]byte, max(0, min(int64(limit), info.Size()-offset)))
	n, err := file.ReadAt(chunk, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read a served file: %w", withoutPath(err))
	}
	return chunk[:n], nil
}

const (
	// maxSmallFile is the size up to which content is kept in memory.
	maxSmallFile = 256 << 10
	// smallFileBytes bounds each of the two generations of that memory.
	smallFileBytes = 16 << 20
)

// smallFiles holds content by hash. When the young generation fills, the old one goes.
type smallFiles struct {
	mu         sync.RWMutex
	young, old map[string][]byte
	size       int
}

func (s *smallFiles) get(hash string) ([]byte, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()

	content, ok := s.young[hash]
	if !ok {
		content, ok = s.old[hash]
	}
	return content, ok
}

func (s *smallFiles) put(hash string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if _, ok := s.young[hash]; ok {
		return
	}

	s.size += len(hash) + cap(content)
	if s.young == nil || s.size > smallFileBytes {
		s.old, s.young, s.size = s.young, map[string][]byte{}, cap(content)
	}
	s.young[hash] = content
}
