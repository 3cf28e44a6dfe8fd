// Package grains collects what an agent says of itself. Each of these overrides the one
// before: the core grains, a site's own code, the grains file, the grains setting.
//
// A Store is safe for concurrent use. Refreshes run one at a time, and readers
// see the last whole set meanwhile.
package grains

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/yamlfile"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

const lockPoll = 10 * time.Millisecond

// Options configures a Store.
type Options struct {
	ID, Master string
	// Dir is the settings folder, which holds the grains file.
	Dir string
	// Configured is the grains setting.
	Configured *value.Dict
	// Custom, if not nil, adds a site's own grains to the others.
	Custom func(ctx context.Context, core *value.Dict) *value.Dict
	// Device, if not nil, returns the grains of a device, in place of this machine's.
	Device func(context.Context) *value.Dict
	// FQDNs and GPUs turn on the slower collectors.
	FQDNs, GPUs bool
	// ServerIDChecksum is the setting server_id_use_crc, or nil.
	ServerIDChecksum value.Value
	// Changed is called when a refresh has changed the grains. If it fails,
	// the next refresh calls it again.
	Changed func(context.Context, *value.Dict) error
	Log     zerolog.Logger
}

// Store holds the current grains.
type Store struct {
	options  Options
	resolver *net.Resolver
	current  atomic.Pointer[value.Dict]
	lazy     sync.Once

	mu sync.Mutex
	// unannounced is set while Changed has yet to succeed for the current grains.
	unannounced bool
}

// NewStore returns a store that has collected nothing yet.
func NewStore(options Options) *Store { return &Store{options: options, resolver: net.DefaultResolver} }

// Load collects the grains for the first time.
func (s *Store) Load(ctx context.Context) error {
	static, err := yamlfile.LoadMap(s.path())
	if err == nil {
		s.current.Store(s.collect(ctx, static))
	}
	return err
}

// All returns the grains, which the caller must not change. Without a Load it
// collects them on first use, and can then only log a broken grains file.
func (s *Store) All() *value.Dict {
	if s.current.Load() == nil {
		s.lazy.Do(func() {
			static, err := yamlfile.LoadMap(s.path())
			if err != nil {
				s.options.Log.Error().Err(err).Msg("going on without the grains file")
			}
			s.current.CompareAndSwap(nil, s.collect(context.Background(), static))
		})
	}
	return s.current.Load()
}

// Refresh collects the grains again. A broken grains file leaves them as they were.
func (s *Store) Refresh(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	static, err := yamlfile.LoadMap(s.path())
	if err != nil {
		return err
	}

	fresh := s.collect(ctx, static)
	if err := ctx.Err(); err != nil {
		return err
	}

	previous := s.current.Swap(fresh)
	mustAnnounce := s.unannounced || !value.Equal(previous, fresh)
	if mustAnnounce && s.options.Changed != nil {
		err = s.options.Changed(ctx, fresh)
	}

	s.unannounced = err != nil
	return err
}

// EditStatic changes the grains file under a lock that other processes heed, then refreshes.
func (s *Store) EditStatic(ctx context.Context, edit func(static *value.Dict) error) error {
	if err := s.rewrite(ctx, edit); err != nil {
		return err
	}
	return s.Refresh(ctx)
}

func (s *Store) rewrite(ctx context.Context, edit func(static *value.Dict) error) error {
	if err := os.MkdirAll(s.options.Dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.options.Dir, ".grains.lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock the grains file: %w", err)
	}
	defer lock.Close()
	path := s.path()
	static, err := yamlfile.LoadMap(path)
	if err != nil {
		return err
	}
	if err := edit(static); err != nil {
		return err
	}
	text, err := yaml.Dump(static, yaml.Style{SortKeys: true})
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}

	// A new file is private. One that exists keeps its owner, mode and access list.
	var write fileops.Write
	if !fileops.Exists(path) {
		write.Perms.Mode = fileops.UnixMode(0o600)
	}
	return write.To(path, strings.NewReader(text))
}

func (s *Store) path() string { return filepath.Join(s.options.Dir, "grains") }

func (s *Store) collect(ctx context.Context, static *value.Dict) *value.Dict {
	grains := s.core(ctx).Update(static).Update(s.options.Configured)
	if s.options.Custom == nil {
		return grains
	}
	// The site's code sees the static grains, and cannot replace them.
	return s.options.Custom(ctx, grains).Update(static).Update(s.options.Configured)
}
