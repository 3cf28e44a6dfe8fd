package function

import (
	"cmp"
	"context"
	"sync"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/value"
)

// memory is what the calls of one job share.
type memory struct {
	mu    sync.Mutex
	slots map[any]*slot
}

type slot struct {
	mu     sync.Mutex
	filled bool
	held   any
}

// ensureJob makes a Call that was given no Job a job of its own.
func (c *Call) ensureJob() {
	if c.Job == nil {
		c.Job = &Job{}
	}
}

func (c *Call) slot(key any) *slot {
	c.ensureJob()

	m := &c.Job.memory
	m.mu.Lock()
	defer m.mu.Unlock()

	if m.slots == nil {
		m.slots = map[any]*slot{}
	}
	if m.slots[key] == nil {
		m.slots[key] = &slot{}
	}
	return m.slots[key]
}

// Remember returns what the job holds under key, and calls build if that is
// nothing yet. A failure is not kept. It does the work of Salt's __context__.
// As with a context's values, give the key a type of your own.
func Remember[T any](c *Call, key any, build func() (T, error)) (T, error) {
	s := c.slot(key)
	s.mu.Lock()
	defer s.mu.Unlock()

	if !s.filled {
		built, err := build()
		if err != nil {
			return built, err
		}
		s.held, s.filled = built, true
	}

	held, _ := s.held.(T)
	return held, nil
}

type snapshotKey struct{ client *fileserver.Client }

// Files returns the file tree as it was when the job first asked for it.
func (c *Call) Files() (*fileserver.Snapshot, error) {
	return Remember(c, snapshotKey{c.Env.Files}, func() (*fileserver.Snapshot, error) {
		return c.Env.Files.Snapshot(c.Ctx)
	})
}

// Saltenv returns given, or else the environment in use, or else "base".
func (c *Call) Saltenv(given string) string {
	return cmp.Or(given, c.Env.Settings.Saltenv, "base")
}

type copyKey struct {
	env    *Env
	shared *value.Dict
}

func (c *Call) own(shared *value.Dict) *value.Dict {
	if shared == nil {
		return value.NewDict()
	}
	own, _ := Remember(c, copyKey{c.Env, shared}, func() (*value.Dict, error) { return value.Clone(shared), nil })
	return own
}

// Opts returns the job's own copy of the settings. Like those of Grains and
// Pillar, the copy is made once for each job and Env, and templates may change
// it. A goroutine that runs beside the job's others needs a Call from Derive.
func (c *Call) Opts() *value.Dict { return c.own(c.Env.Settings.Opts) }

// Grains returns the job's own copy of the current grains.
func (c *Call) Grains() *value.Dict { return c.own(c.Env.Grains.All()) }

// Pillar returns the job's own copy of the current pillar.
func (c *Call) Pillar() (*value.Dict, error) {
	shared, err := c.Env.Pillar.Current(c.Ctx)
	if err != nil {
		return nil, err
	}
	return c.own(shared), nil
}

// Overlay is what a derived Call sees differently. Nil fields change nothing.
type Overlay struct {
	// Opts replaces whole settings, such as test, saltenv and pillarenv.
	Opts *value.Dict
	// Pillar stands in for the pillar in memory. Do not change it afterwards.
	Pillar *value.Dict
}

// Derive returns a Call in the same job, with the same file tree, whose Env
// has the overlay. Whatever it invokes or renders sees that Env, and no other job does.
func (c *Call) Derive(overlay Overlay) *Call {
	env := *c.Env
	if overlay.Opts != nil {
		env.Settings = env.Settings.With(overlay.Opts)
	}
	if overlay.Pillar != nil {
		env.Pillar = pinnedPillar{env.Pillar, overlay.Pillar}
	}
	return &Call{Ctx: c.Ctx, Env: &env, Job: cmp.Or(c.Job, &Job{})}
}

type pinnedPillar struct {
	Pillar
	data *value.Dict
}

func (p pinnedPillar) Current(context.Context) (*value.Dict, error) { return p.data, nil }

// OnDevice reports whether the call is on a proxy agent.
func (c *Call) OnDevice() bool { return Present(c.Env.Device) }
