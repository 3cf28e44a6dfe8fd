package saltutil

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

// Syncer carries out a request, whose Envs are those that the caller named, if any.
type Syncer func(c *function.Call, request function.SyncRequest, refresh bool) (function.Synced, error)

type syncArgs struct {
	Saltenv []string    `arg:"saltenv=None" doc:"the environments to copy from; None stands for those that the top file selects"`
	Refresh bool        `arg:"refresh=True" doc:"load the code afresh, and renew the grains and the pillar if it can change them"`
	Only    value.Value `arg:"extmod_whitelist=None" doc:"the only modules to copy, as names or as names by kind"`
	Except  value.Value `arg:"extmod_blacklist=None" doc:"the modules to leave out, as names or as names by kind"`
}

func (a syncArgs) request(c *function.Call, kinds ...string) function.SyncRequest {
	envs := strings.FieldsFunc(strings.Join(a.Saltenv, ","), func(r rune) bool { return r == ',' })
	return function.NewSyncRequest(c.Env.Settings, kinds, envs, a.Only, a.Except)
}

// agentSyncFunctions returns an agent's saltutil.sync_all and its kin.
func agentSyncFunctions() []function.Function {
	functions := SyncFunctions(function.AgentKinds(), syncAgent)

	// Salt's has no refresh, so the lists come a place earlier.
	sdb := slices.IndexFunc(functions, func(f function.Function) bool { return f.Name == "saltutil.sync_sdb" })
	functions[sdb] = syncKind("sdb", syncAgent, function.Positional("saltenv", "extmod_whitelist", "extmod_blacklist"))
	return functions
}

// SyncFunctions returns saltutil.sync_all, and a function for each kind. The options adapt their parameters.
func SyncFunctions(kinds []string, sync Syncer, options ...function.Option) []function.Function {
	syncAll := func(c *function.Call, a syncArgs) (value.Value, error) {
		request := a.request(c, kinds...)
		synced, err := sync(c, request, a.Refresh)

		copied := value.NewDict()
		for _, kind := range request.Kinds {
			if kind != "extensions" || len(synced[kind]) > 0 { // Salt has no such key
				copied.Set(saltName(kind), value.StrList(synced[kind]))
			}
		}
		return copied, err
	}

	functions := []function.Function{{
		Name: "saltutil.sync_all", Run: function.With(syncAll, options...),
		Doc: "Copy every kind of custom code from the file tree, and load it.",
	}}
	for _, kind := range kinds {
		functions = append(functions, syncKind(kind, sync, options...))
	}
	return functions
}

func syncKind(kind string, sync Syncer, options ...function.Option) function.Function {
	run := func(c *function.Call, a syncArgs) (value.Value, error) {
		request := a.request(c, kind)
		if len(request.Kinds) == 0 {
			return nil, errors.New("only a masterless agent runs external pillars; sync them with `brine run saltutil.sync_pillar`")
		}

		synced, err := sync(c, request, a.Refresh)
		return value.StrList(synced[kind]), err
	}

	return function.Function{
		Name: "saltutil.sync_" + saltName(kind), Run: function.With(run, options...),
		Doc: "Copy the custom code in salt://_" + kind + ", and list what changed.",
	}
}

func saltName(kind string) string { return strings.Replace(kind, "proxy", "proxymodules", 1) }

func syncAgent(c *function.Call, request function.SyncRequest, refresh bool) (function.Synced, error) {
	if !function.Present(c.Env.Extensions) {
		return nil, errors.New("custom code cannot be synced here")
	}

	if len(request.Envs) == 0 {
		selected, err := compile.Top(c)
		if err != nil {
			return nil, fmt.Errorf("the top file, which says which environments to sync: %w", err)
		}
		request.Envs = compile.Envs(selected)
	}

	synced, err := c.Env.Extensions.Sync(c, request)
	if err != nil || !refresh {
		return synced, err
	}

	c.Env.Extensions.Reload()
	if slices.ContainsFunc(request.Kinds, function.FeedsData) {
		_, err = refreshGrains(c, refreshGrainsArgs{RefreshPillar: true})
	}
	return synced, err
}
