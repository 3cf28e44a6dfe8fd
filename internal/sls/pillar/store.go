package pillar

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Store holds an agent's pillar, and is its function.Pillar. It compiles nothing until asked.
type Store struct {
	// Refreshed, if set before first use, is called with each new pillar in
	// memory, one call at a time. It must not change it, or call Refresh.
	Refreshed func(ctx context.Context, pillar *value.Dict)

	settings *config.Agent
	grains   function.Grains
	compiler Compiler
	log      zerolog.Logger

	current atomic.Pointer[value.Dict]
	// refreshing is held during a refresh, so that an older pillar never replaces a newer one.
	// It is a channel so that the wait for it can be cancelled.
	refreshing chan struct{}
}

// NewStore returns an empty store.
func NewStore(settings *config.Agent, grains function.Grains, compiler Compiler, log zerolog.Logger) *Store {
	return &Store{settings: settings, grains: grains, compiler: compiler, log: log, refreshing: make(chan struct{}, 1)}
}

// Held returns the pillar in memory without waiting, or nil if there is none yet. Do not change it.
func (s *Store) Held() *value.Dict { return s.current.Load() }

// Refreshing reports whether a pillar for the memory is being compiled.
func (s *Store) Refreshing() bool { return len(s.refreshing) > 0 }

// Current implements function.Pillar. If the compiler is out of reach, it falls
// back on the copy that minion_pillar_cache keeps.
func (s *Store) Current(ctx context.Context) (*value.Dict, error) {
	if held := s.Held(); held != nil {
		return held, nil
	}

	err := s.withLock(ctx, func() error {
		// Another caller may have compiled it while this one waited.
		if s.Held() != nil {
			return nil
		}

		err := s.refresh(ctx)
		if err != nil && ctx.Err() == nil && s.loadCache(ctx) {
			s.log.Warn().Err(err).Msg("using the cached pillar")
			return nil
		}
		return err
	})
	return s.Held(), err
}

// Refresh implements function.Pillar. Without an answer, the old pillar stays.
func (s *Store) Refresh(ctx context.Context) error {
	return s.withLock(ctx, func() error { return s.refresh(ctx) })
}

// withLock runs work while no refresh is under way.
func (s *Store) withLock(ctx context.Context, work func() error) error {
	select {
	case s.refreshing <- struct{}{}:
		defer func() { <-s.refreshing }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// refresh compiles the pillar, and puts it in memory. A broken one goes there too, but not into the cache.
func (s *Store) refresh(ctx context.Context) error {
	pillar, err := s.Compile(ctx, function.PillarOptions{})
	if broken, ok := errors.AsType[*function.PillarError](err); ok {
		pillar = broken.Data()
		// A fault in the file that declares a blackout must not lift it.
		for _, key := range []string{blackoutKey, blackoutWhitelistKey} {
			if v, was := s.Held().Get(key); was && !pillar.Has(key) {
				pillar.Set(key, v)
			}
		}
	} else if err != nil {
		return err
	} else if err := s.saveCache(pillar); err != nil {
		s.log.Error().Err(err).Msg("cannot write the pillar cache")
	}

	s.current.Store(pillar)
	if s.Refreshed != nil {
		s.Refreshed(ctx, pillar)
	}
	return nil
}

// Compile implements function.Pillar.
func (s *Store) Compile(ctx context.Context, options function.PillarOptions) (*value.Dict, error) {
	request := Request{
		ID: s.settings.ID, Grains: s.grains.All(), Override: options.Override,
		Saltenv: cmp.Or(options.Saltenv, s.settings.Saltenv), Pillarenv: options.Pillarenv,
	}
	if s.settings.PillarenvFromSaltenv {
		request.Pillarenv = cmp.Or(request.Pillarenv, request.Saltenv)
	}
	request.Pillarenv = cmp.Or(request.Pillarenv, s.settings.Pillarenv)

	pillar, err := s.compiler.Compile(ctx, request)
	if err == nil {
		err = function.CheckPillar(pillar)
	}
	if err != nil {
		return nil, err
	}
	return pillar, nil
}

func (s *Store) cachePath() string {
	return filepath.Join(s.settings.CacheDir, "pillar", s.settings.ID+".cbor")
}

// secretsPath holds the values in the cached pillar that are to be masked.
func (s *Store) secretsPath() string { return s.cachePath() + ".secrets" }

func (s *Store) saveCache(pillar *value.Dict) error {
	if !s.settings.MinionPillarCache {
		return nil
	}

	data, err := value.EncodeCBOR(pillar)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.cachePath()), 0o700); err != nil {
		return err
	}

	// The secrets are written first, so that no cached pillar is ever without them.
	secrets, err := value.EncodeCBOR(value.StrList(secret.In(pillar)))
	if err == nil {
		err = atomicfile.Write(s.secretsPath(), secrets, 0o600)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(s.cachePath(), data, 0o600)
}

// loadCache puts the cached pillar in memory, and reports whether it did.
func (s *Store) loadCache(ctx context.Context) bool {
	if !s.settings.MinionPillarCache {
		return false
	}

	data, err := os.ReadFile(s.cachePath())
	if err != nil || len(data) == 0 {
		return false
	}

	if secrets, err := os.ReadFile(s.secretsPath()); err == nil {
		secret.NoteValue(ctx, value.Readable(secrets))
	}
	pillar, err := value.DecodeCBORDict(data)
	return err == nil && s.current.CompareAndSwap(nil, pillar)
}

const (
	blackoutKey          = "minion_blackout"
	blackoutWhitelistKey = "minion_blackout_whitelist"
)

// errBlackout refuses a function during a blackout.
var errBlackout = errors.New("this minion is in blackout mode, which allows only saltutil.refresh_pillar and " +
	"minion_blackout_whitelist; set minion_blackout to False in pillar and grains to end it")

// CheckBlackout returns errBlackout if the pillar or the grains rule a function out. Either may be nil.
func CheckBlackout(function string, pillar, grains *value.Dict) error {
	for _, data := range []*value.Dict{pillar, grains} {
		if !value.Truth(data.At(blackoutKey)) || function == "saltutil.refresh_pillar" {
			continue
		}

		allowed := value.Items(data.At(blackoutWhitelistKey))
		if !value.Contains(allowed, value.Str(function)) {
			return errBlackout
		}
	}

	return nil
}
