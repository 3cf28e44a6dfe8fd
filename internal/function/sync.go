package function

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
)

// SyncRequest says what custom code to copy. Controllers store it.
type SyncRequest struct {
	// Kinds name the tree's folders, less their underscore.
	Kinds []string `json:"kinds"`
	// Envs are read in order, and a later one's file wins.
	Envs []string `json:"envs"`
	// Only and Except list modules by kind. A kind that Only lacks is copied whole.
	Only   map[string][]string `json:"only,omitempty"`
	Except map[string][]string `json:"except,omitempty"`
}

// Synced has an entry for each kind that changed: the names of its new and
// changed files, such as "modules.shop". One that only lost files has no names.
type Synced map[string][]string

// Note marks a kind as changed.
func (s Synced) Note(kind string, names ...string) { s[kind] = append(s[kind], names...) }

// AgentKinds returns the kinds of custom code that an agent is asked to sync, in Salt's order.
func AgentKinds() []string {
	return strings.Fields(`clouds beacons modules states sdb grains renderers returners output utils log_handlers
		executors proxy engines thorium serializers matchers pillar extensions`)
}

// FeedsData reports whether a kind of custom code can change grains or pillar.
func FeedsData(kind string) bool { return kind == "grains" || kind == "pillar" || kind == "extensions" }

// NewSyncRequest leaves out external pillars where none is run. only and except
// are names, or names by kind; None stands for the extmod_whitelist or extmod_blacklist setting.
func NewSyncRequest(settings *config.Settings, kinds, envs []string, only, except value.Value) SyncRequest {
	if settings.FileClient == "remote" && settings.Role == config.AgentRole {
		kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return kind == "pillar" })
	}
	if value.IsNone(only) {
		only = settings.ExtmodWhitelist
	}
	if value.IsNone(except) {
		except = settings.ExtmodBlacklist
	}

	return SyncRequest{Kinds: kinds, Envs: envs, Only: namesByKind(only, kinds), Except: namesByKind(except, kinds)}
}

// namesByKind reads a list of names or a text of them between commas, which holds for every kind, or a map of those.
func namesByKind(given value.Value, kinds []string) map[string][]string {
	lists := map[string][]string{}
	for _, kind := range kinds {
		names, listed := given, true
		if all, ok := given.(*value.Dict); ok {
			names, listed = all.Get(kind)
		}

		if _, isList := value.Sequence(names); isList {
			// An empty list differs from none: it lets nothing through.
			lists[kind] = append([]string{}, value.Texts(names)...)
		} else if listed {
			lists[kind] = strings.Split(value.Text(names), ",")
		}
	}
	return lists
}

// Allows reports whether the lists let a module be copied.
func (r SyncRequest) Allows(kind, name string) bool {
	only, narrowed := r.Only[kind]
	return (!narrowed || slices.Contains(only, name)) && !slices.Contains(r.Except[kind], name)
}
