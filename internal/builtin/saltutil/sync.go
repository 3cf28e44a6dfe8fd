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

// SyncLists are the parameters that narrow a sync.
const SyncLists = "extmod_whitelist=None, extmod_blacklist=None"

// Syncer carries out a request, whose Envs are those that the caller named, if any.
type Syncer func(c *function.Call, request function.SyncRequest) (function.Synced, error)

// syncFunctions returns an agent's saltutil.sync_all and its kin.
func syncFunctions() []function.Function {
	functions := DeclareSyncs("saltenv:list=None, refresh:bool=True, "+SyncLists, function.AgentKinds(), syncAgent)

	// Salt's has no refresh, so the lists come a place earlier.
	sdb := slices.IndexFunc(functions, func(f function.Function) bool { return f.Name == "saltutil.sync_sdb" })
	functions[sdb].Params = "saltenv:list=None, " + SyncLists + ", *, refresh:bool=True"
	return functions
}

// DeclareSyncs returns saltutil.sync_all, and a function for each kind.
func DeclareSyncs(params string, kinds []string, sync Syncer) []function.Function {
	functions := []function.Function{{
		Name: "saltutil.sync_all", Params: params, Doc: "Copy every kind of custom code from the file tree, and load it.",
		OldRun: func(c *function.Call) (value.Value, error) {
			request := syncRequest(c, kinds...)
			synced, err := sync(c, request)
			copied := value.NewDict()
			for _, kind := range request.Kinds {
				if kind != "extensions" || len(synced[kind]) > 0 { // Salt has no such key
					copied.Set(saltName(kind), value.StrList(synced[kind]))
				}
			}
			return copied, err
		},
	}}
	for _, kind := range kinds {
		functions = append(functions, function.Function{
			Name: "saltutil.sync_" + saltName(kind), Params: params, Doc: "Copy the custom code in salt://_" + kind + ", and list what changed.",
			OldRun: func(c *function.Call) (value.Value, error) {
				request := syncRequest(c, kind)
				if len(request.Kinds) == 0 {
					return nil, errors.New("only a masterless agent runs external pillars; sync them with `brine run saltutil.sync_pillar`")
				}
				synced, err := sync(c, request)
				return value.StrList(synced[kind]), err
			},
		})
	}
	return functions
}

func saltName(kind string) string { return strings.Replace(kind, "proxy", "proxymodules", 1) }

func syncRequest(c *function.Call, kinds ...string) function.SyncRequest {
	envs := strings.FieldsFunc(strings.Join(c.Strings("saltenv"), ","), func(r rune) bool { return r == ',' })
	return function.NewSyncRequest(c.Env.Opts, kinds, envs, c.Value("extmod_whitelist"), c.Value("extmod_blacklist"))
}

func syncAgent(c *function.Call, request function.SyncRequest) (function.Synced, error) {
	if c.Env.Extensions == nil {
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
	if err != nil || !c.Bool("refresh") {
		return synced, err
	}
	c.Env.Extensions.Reload()
	if slices.ContainsFunc(request.Kinds, function.FeedsData) {
		_, err = refreshGrains(c)
	}
	return synced, err
}
