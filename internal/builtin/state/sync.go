package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

// selectAndSync returns what the top files select, once the custom code of those environments is in service.
func (s *session) selectAndSync() ([]compile.Selection, error) {
	selected, err := compile.Top(s.call)
	if err != nil || len(selected) == 0 || !s.call.Env.Settings.AutoloadDynamicModules {
		return selected, err
	}

	renewed, err := s.sync(function.AgentKinds(), compile.Envs(selected))
	if err != nil || !renewed {
		return selected, err
	}

	// The top files may match on the new grains or pillar.
	return compile.Top(s.call)
}

type syncArg struct {
	SyncMods value.Value `arg:"sync_mods=None" doc:"with mods, the kinds of custom code to sync first, such as modules,states; all for every kind"`
}

// syncMods serves the sync_mods argument.
func (s *session) syncMods(given value.Value) error {
	if !value.Truth(given) {
		return nil
	}

	kinds := names(given)
	if given == value.True || slices.Contains(kinds, "all") {
		kinds = function.AgentKinds()
	}
	for _, kind := range kinds {
		if !slices.Contains(function.AgentKinds(), kind) {
			return function.BadArgument("argument 'sync_mods' names '%s', which is no kind of custom code", kind)
		}
	}

	_, err := s.sync(kinds, []string{s.call.Saltenv("")})
	return err
}

// sync reports whether it gave the run new grains and a new pillar.
func (s *session) sync(kinds, envs []string) (renewed bool, err error) {
	env := s.call.Env
	if !function.Present(env.Extensions) {
		return false, nil
	}

	synced, err := env.Extensions.Sync(s.call, function.NewSyncRequest(env.Settings, kinds, envs, value.None, value.None))
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(synced)), function.FeedsData) {
		return false, nil
	}

	if err := env.Grains.Refresh(s.call.Ctx); err != nil {
		return false, fmt.Errorf("refresh the grains after the sync: %w", err)
	}
	s.outer.RefreshPillar()

	pillar, err := s.engine.ReloadPillar()
	if err != nil {
		return false, err
	}
	s.call = s.call.Derive(function.Overlay{Pillar: pillar})
	return true, nil
}
