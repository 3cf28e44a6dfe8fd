package pillar

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/lang/value"
)

// CompileWithin is Compile for an agent whose grains may differ from those that are approved. If they bring it files
// that the approved grains do not, it returns the names of those, and no pillar. approved is nil if they do not differ.
func (l *Local) CompileWithin(
	ctx context.Context, request Request, approved *value.Dict,
) (pillar *value.Dict, further []string, err error) {
	tooSlow := fmt.Errorf("the pillar took longer than %s to compile", timeLimit)
	limited, cancel := context.WithTimeoutCause(ctx, timeLimit, tooSlow)
	defer cancel()

	pillar = value.NewDict()
	c := l.begin(limited, request)
	c.tree, err = l.Tree.Snapshot(limited)
	if err != nil {
		c.failPrivately("Reading the pillar tree failed", err)
	} else if c.checkEnvs(request) {
		pillar = c.compile(request.Override)
	}

	if approved != nil && c.tree != nil {
		request.Grains = approved
		further = l.unreachedFiles(limited, c, request)
	}

	switch {
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case further != nil && limited.Err() != nil:
		// A trial that ran out of time proves nothing about the grains.
		pillar, c.faults = value.NewDict(), []string{context.Cause(limited).Error()}
	case further != nil:
		return nil, further, nil
	}

	if len(c.faults) > 0 {
		pillar.Set("_errors", value.StrList(c.faults))
	}
	return pillar, nil, nil
}

// checkEnvs keeps an agent from adding lines to a top file that prints the name of its environment.
func (c *compilation) checkEnvs(request Request) bool {
	for _, name := range []string{request.Saltenv, request.Pillarenv} {
		unprintable := strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
		if unprintable || strings.ContainsAny(name, ":*?[]{}") {
			c.fail("%.80q cannot be the name of an environment", name)
			return false
		}
	}
	return true
}

// unreachedFiles returns the files of a compilation that a request with other grains does not reach.
func (l *Local) unreachedFiles(ctx context.Context, made *compilation, other Request) (further []string) {
	// Templates call functions, which may be slow or not safe to repeat. So only the files that led to others
	// are rendered again, unless that leaves some file unexplained.
	everyFile := func(string) bool { return true }
	for _, renders := range []func(string) bool{made.used.namesOthers, everyFile} {
		trial := l.begin(ctx, other)
		trial.tree, trial.renders = made.tree, renders
		trial.call.Env.Log = zerolog.Nop()
		// A file that only prints a new grain still leads where it did.
		trial.settings = trial.settings.With(value.NewDict().Set("allow_undefined", value.True))
		trial.call.Env.Settings = trial.settings
		trial.gather()

		further = made.used.without(trial.used)
		if further == nil {
			break
		}
	}

	return further
}

// fileUse is one use of a file.
type fileUse struct {
	file string
	// importer is empty if the pillar gets all of the file. One that imports it may take only a part.
	importer string
}

// usage lists the files that a compilation has read. It is safe for concurrent use.
type usage struct {
	mu   sync.Mutex
	uses map[fileUse]bool
	// referrers has the files that named others, as a top file or by an include or import.
	referrers map[string]bool
}

func newUsage() *usage { return &usage{uses: map[fileUse]bool{}, referrers: map[string]bool{}} }

// note records a file that the pillar gets whole.
func (u *usage) note(file string, namesOthers bool) {
	u.mu.Lock()
	defer u.mu.Unlock()

	u.uses[fileUse{file: file}] = true
	u.referrers[file] = u.referrers[file] || namesOthers
}

func (u *usage) noteImport(file, importer string) {
	u.mu.Lock()
	defer u.mu.Unlock()

	u.uses[fileUse{file, importer}] = true
	u.referrers[importer] = true
}

func (u *usage) namesOthers(file string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.referrers[file]
}

// without returns the files that other has neither whole nor by the same importer.
// It takes no lock, so both compilations must have ended.
func (u *usage) without(other *usage) (files []string) {
	for use := range u.uses {
		if !other.uses[use] && !other.uses[fileUse{file: use.file}] {
			files = append(files, use.file)
		}
	}

	slices.Sort(files)
	return slices.Compact(files)
}

// fileName names a file of the tree for people, and tells it from all others in the compilation.
func (c *compilation) fileName(env, path string) string {
	if env != "base" {
		path += " in environment " + env
	}
	return path + c.remote
}
