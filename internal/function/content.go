package function

import (
	"context"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// Pillar holds an agent's pillar.
type Pillar interface {
	// Current returns the pillar in memory, compiling it on first use. Do not
	// change it. A broken pillar has a list under "_errors", and nothing may act on it.
	Current(ctx context.Context) (*value.Dict, error)
	// Compile returns a fresh pillar, which is the caller's own, and leaves the
	// one in memory alone. A broken pillar is a *PillarError.
	Compile(ctx context.Context, options PillarOptions) (*value.Dict, error)
	// Refresh compiles the pillar in memory again.
	Refresh(ctx context.Context) error
}

// PillarOptions vary one compilation. An empty environment stands for the agent's setting.
type PillarOptions struct {
	Saltenv, Pillarenv string
	// Override is merged over the result. It may be nil.
	Override *value.Dict
}

// PillarError lists why a pillar did not compile.
type PillarError struct {
	Messages []string
	// Partial holds what the other files gave, for people to look at. It may be nil.
	Partial *value.Dict
}

// CheckPillar returns a *PillarError if a pillar is marked as broken.
func CheckPillar(pillar *value.Dict) error {
	marked := pillar.At("_errors")
	if !value.Truth(marked) {
		return nil
	}

	return &PillarError{Messages: value.Texts(marked), Partial: pillar}
}

func (e *PillarError) Error() string {
	return "pillar failed to render: " + strings.Join(e.Messages, "; ")
}

// Data returns what stands in for the broken pillar.
func (e *PillarError) Data() *value.Dict {
	return e.Partial.Copy().Set("_errors", value.StrList(e.Messages))
}

// Mine is the data that agents publish to each other.
type Mine interface {
	// Put stores this agent's entries by name. With replace, its others go.
	Put(ctx context.Context, entries map[string]MineEntry, replace bool) error
	// Delete removes one of this agent's entries, if it exists.
	Delete(ctx context.Context, name string) error
	// Get returns, by agent id, a dict of those named entries that this agent
	// may read, for the agents that the target selects. It is the caller's own.
	Get(ctx context.Context, target targeting.Target, names []string) (*value.Dict, error)
}

// MineEntry is what one function returned.
type MineEntry struct {
	Data value.Value
	// Allow selects the agents that may read it. Nil means all.
	Allow *targeting.Target
}
