// Package extension runs a site's own code: executables that speak the protocol
// of docs/extensions.md, and Python files, through an embedded host that speaks it too.
//
// A process serves one call at a time, so a call that crashes, hangs or is
// killed takes no other with it. Concurrent calls get a process each. One that
// has answered waits for the Set's next call, and ends if none comes. A file is loaded
// when a name that it may declare is first looked up; until then nothing runs.
// Everything here is safe for concurrent use.
package extension

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
)

// A kind of extension is named as its folder in a tree is, less the underscore.
type kind string

const (
	kindModules   kind = "modules"
	kindStates    kind = "states"
	kindGrains    kind = "grains"
	kindBeacons   kind = "beacons"
	kindReturners kind = "returners"
	kindRunners   kind = "runners"
	kindPillar    kind = "pillar"
	kindTops      kind = "tops"
	kindEngines   kind = "engines"
	kindProxy     kind = "proxy"
	kindUtils     kind = "utils"
	// kindExecutables holds programs, each of which declares functions of any of the other kinds.
	kindExecutables kind = "extensions"
)

var kinds = []kind{
	kindModules, kindStates, kindGrains, kindBeacons, kindReturners, kindRunners, kindPillar, kindTops, kindEngines,
	kindProxy, kindUtils, kindExecutables,
}

// retryAfter is how long a file's failure to load is remembered by the calls that need it.
const retryAfter = 2 * time.Second

// Options configure a Set.
type Options struct {
	Settings *config.Common
	// Env returns where code runs while it loads. Its Functions hold the built-in execution functions.
	Env func() *function.Env
	// Controller is nil on an agent.
	Controller Controller
}

// Set is the extensions of one daemon, command or job's worker.
type Set struct {
	Options

	pool    pool
	catalog atomic.Pointer[catalog]
	// collectedFrom is the catalog from which the grains were last collected.
	collectedFrom atomic.Pointer[catalog]
	// disk is held while the folders are read or written.
	disk sync.Mutex
	// syncing lets one sync run at a time.
	syncing chan struct{}
}

// New returns a set that has read and started nothing.
func New(options Options) *Set { return &Set{Options: options, syncing: make(chan struct{}, 1)} }

// Close ends the idle processes, and the others as their calls end.
func (s *Set) Close() { s.pool.close() }

// Wait returns once the processes that Close has ended are gone. No call may be running.
func (s *Set) Wait() { s.pool.retiring.Wait() }

// Rescan puts in service what another process has changed in the folders.
func (s *Set) Rescan() { s.scan() }

// Reload implements function.Extensions.
func (s *Set) Reload() {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.catalog.Store(nil)
	s.pool.retireAll()
}

func (s *Set) syncedDir(k kind) string {
	return filepath.Join(s.Settings.CacheDir, "extmods", string(k))
}

// withDeadline returns a call that ends after extension_timeout.
func (s *Set) withDeadline(c *function.Call) (*function.Call, context.CancelFunc) {
	limit := s.Settings.ExtensionTimeout
	late := fmt.Errorf("it did not answer within extension_timeout (%s)", limit)
	ctx, cancel := context.WithTimeoutCause(c.Ctx, limit, late)
	return &function.Call{Ctx: ctx, Env: c.Env, Job: c.Job}, cancel
}

// claims reports whether find could succeed.
func (s *Set) claims(k kind, name string, builtIn bool) bool {
	moduleName, _, _ := strings.Cut(name, ".")
	mayHoldIt := func(f *file) bool { return f.claims(moduleName) || !builtIn && f.computesName }
	return slices.ContainsFunc(s.files(k, !builtIn), mayHoldIt)
}

// Holds reports whether a file in the folders may be the module of a kind, such as "tops". It runs nothing.
func (s *Set) Holds(kindName, moduleName string) bool {
	return s.claims(kind(kindName), moduleName, false)
}

// find returns nil if there is no such function, with an error if a file that claims its module did not load.
func (s *Set) find(k kind, name string, builtIn bool) (*siteFunction, error) {
	moduleName, _, _ := strings.Cut(name, ".")
	files := s.files(k, !builtIn)
	var reasons []error
	for _, f := range files {
		if !f.claims(moduleName) {
			continue
		}

		d := s.load(f, nil, !builtIn)
		if found := d.find(k, name); found != nil {
			return found, nil
		}
		if d.err != nil {
			reasons = append(reasons, d.err)
		}
	}

	if builtIn || len(reasons) > 0 {
		return nil, errors.Join(reasons...)
	}

	// Only running a file tells whether it computes its name.
	for _, f := range files {
		if f.computesName {
			if found := s.load(f, nil, false).find(k, name); found != nil {
				return found, nil
			}
		}
	}
	return nil, nil
}

// all loads every file that may have functions of a kind. env may be nil; see load.
func (s *Set) all(k kind, env *function.Env) []*siteFunction {
	var functions []*siteFunction
	for _, f := range s.files(k, true) {
		for _, declared := range s.load(f, env, false).functions {
			if declared.kind == k {
				functions = append(functions, declared)
			}
		}
	}
	return functions
}

// view is the functions of one kind, as a registry sees them.
type view struct {
	set  *Set
	kind kind
}

func (v view) Claims(name string, builtIn bool) bool { return v.set.claims(v.kind, name, builtIn) }

func (v view) Names() []string {
	var names []string
	for _, f := range v.set.all(v.kind, nil) {
		names = append(names, f.name)
	}
	return names
}
