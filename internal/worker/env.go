package worker

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// startedJob is what a worker's functions run in.
type startedJob struct {
	ctx        context.Context
	env        *function.Env
	view       *function.Job
	extensions *extension.Set
	// temporaryCache is empty unless the job's cache must be removed.
	temporaryCache string
}

func (w *workerSide) prepare(ctx context.Context, m startMessage) (*startedJob, error) {
	opts := m.Opts.V.Copy()
	job := &startedJob{ctx: w.ctx, view: w.newView(m)}
	for _, entry := range m.Variables {
		name, text, _ := strings.Cut(entry, "=")
		job.ctx = process.WithVariable(job.ctx, name, text)
	}

	cache := m.CacheDir
	if cache == "" {
		var err error
		cache, err = job.makeOwnCache(ctx, m.AgentID)
		if err != nil {
			return nil, err
		}
		opts.Set("cachedir", value.Str(cache))
	}

	settings := config.SettingsOf(opts)
	job.extensions = extension.New(extension.Options{
		Settings: &config.Common{Extensions: settings.Extensions, CacheDir: cache, Opts: opts},
		Env:      func() *function.Env { return new(*job.env) },
	})
	job.env = w.newEnv(m, settings, cache, job.extensions)
	return job, nil
}

func (w *workerSide) newEnv(
	m startMessage, settings *config.Settings, cache string, extensions *extension.Set,
) *function.Env {
	agent := remoteAgent{w.link}
	grains := &remoteGrains{link: w.link}
	grains.held.Store(m.Grains.V.Copy())

	// An agent that serves itself has its files at hand, and keeps no second copy.
	contentDir := filepath.Join(cache, "content")
	if settings.FileClient == "local" {
		contentDir = ""
	}

	parts := function.Env{
		ID: m.AgentID, Settings: settings, CacheDir: cache,
		Log: zerolog.New(noteWriter{w.link, noteLog}).Level(zerolog.Level(m.LogLevel)),

		Functions:  m.Rules.Functions(extensions.Functions()).Delegating(agent.runFunction),
		StateGate:  m.Rules.CheckState,
		Extensions: &remoteExtensions{Set: extensions, link: w.link, sharedCache: m.CacheDir != ""},

		Grains: grains,
		Files:  fileserver.NewClient(remoteFiles{w.link}, contentDir),
		Pillar: &remotePillar{link: w.link},
		Tops:   agent.tops,
		Mine:   remoteMine{w.link},

		FireLocally: agent.fireLocally,
		Returners:   agent,
	}
	if m.Has.Events {
		parts.Events = agent
	}
	if m.Rules.Proxy {
		parts.Device = remoteDevice{w.link}
	}
	return function.NewEnv(parts)
}

// newView returns the job as its functions see it. Whatever the agent's has, this one passes on.
func (w *workerSide) newView(m startMessage) *function.Job {
	view := &function.Job{ID: m.JobID, Description: m.Description.V, Export: remoteAgent{w.link}.export}
	if view.Description.Has("pid") {
		view.Description.Set("pid", value.Int(os.Getpid()))
	}

	progress := func(as note[progressMessage]) func(int, *value.Dict) {
		return func(step int, fields *value.Dict) {
			_ = as.tell(w.link, progressMessage{Step: step, Data: dict{fields}}) // progress may be dropped
		}
	}

	if m.Has.Live {
		view.Live = noteWriter{w.link, noteOutput}
	}
	if m.Has.Progress {
		view.Progress = progress(noteProgress)
	}
	if m.Has.Yield {
		view.Yield = progress(noteYield)
	}
	if m.Has.AfterReturn {
		view.AfterReturn = func(action function.DeferredAction) { w.postpone(action, false) }
	}
	if m.Has.Shutdown {
		view.Shutdown = func(action function.DeferredAction) { w.postpone(action, true) }
	}
	return view
}

// makeOwnCache is for a worker of another user than the agent's. Neither may trust what the other has written.
func (j *startedJob) makeOwnCache(ctx context.Context, agentID string) (string, error) {
	if account, err := passwd.Current(ctx); err == nil && filepath.IsAbs(account.Home) {
		dir := filepath.Join(account.Home, ".cache", "brine", "sudo", bus.Token(agentID))
		if os.MkdirAll(dir, 0o700) == nil {
			return dir, nil
		}
	}

	dir, err := os.MkdirTemp("", "brine-sudo-")
	j.temporaryCache = dir
	return dir, err
}

func (j *startedJob) close() {
	j.extensions.Close()
	j.extensions.Wait()

	if j.temporaryCache != "" {
		_ = os.RemoveAll(j.temporaryCache) // nobody is left to tell
	}
}
