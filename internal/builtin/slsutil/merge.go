package slsutil

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

type mergeListsArg struct {
	MergeLists bool `arg:"merge_lists=False" doc:"join lists rather than replace them"`
}

type updateArgs struct {
	Dest      *value.Dict `arg:"dest" doc:"the dictionary to change"`
	Update    *value.Dict `arg:"upd" doc:"the dictionary whose values win"`
	Recursive bool        `arg:"recursive_update=True" doc:"merge the dictionaries within too, rather than replace them"`
	mergeListsArg
}

func update(_ *function.Call, a updateArgs) (value.Value, error) {
	if a.Dest == nil || a.Update == nil {
		return nil, function.BadArgument("arguments 'dest' and 'upd' must be dictionaries")
	}

	if !a.Recursive {
		return a.Dest.Update(a.Update), nil
	}
	return value.Merge(a.Dest, a.Update, a.MergeLists), nil
}

type mergeOptions struct {
	Strategy string `arg:"strategy=smart" doc:"how to merge: smart, recurse, overwrite, list or none"`
	Renderer string `arg:"renderer=yaml" doc:"the renderer by which smart chooses; it recurses for any but yamlex, which is refused"`
	mergeListsArg
}

type mergeArgs struct {
	First  *value.Dict `arg:"obj_a" doc:"the dictionary to start from"`
	Second *value.Dict `arg:"obj_b" doc:"the dictionary whose values win"`
	mergeOptions
}

func merge(_ *function.Call, a mergeArgs) (value.Value, error) { return a.mergeTwo(a.First, a.Second) }

type mergeAllArgs struct {
	Dicts []value.Value `arg:"lst" doc:"the dictionaries, of which the later ones win"`
	mergeOptions
}

func mergeAll(_ *function.Call, a mergeAllArgs) (value.Value, error) {
	merged := value.NewDict()
	for _, item := range a.Dicts {
		next, ok := item.(*value.Dict)
		if !ok {
			return nil, function.BadArgument("argument 'lst' must hold dictionaries, not this %s", item.TypeName())
		}

		var err error
		merged, err = a.mergeTwo(merged, next)
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (o mergeOptions) mergeTwo(first, second *value.Dict) (*value.Dict, error) {
	isYamlex := strings.HasSuffix(o.Renderer, "yamlex") || strings.HasPrefix(o.Renderer, "yamlex_")

	switch {
	case o.Strategy == "smart" && isYamlex:
		return nil, function.BadArgument("brine does not implement the renderer 'yamlex'")
	case o.Strategy == "aggregate":
		return nil, function.BadArgument("brine does not implement the strategy 'aggregate'")
	case o.Strategy == "list":
		return pairUp(first, second)
	}
	return pillar.Merge(value.Clone(first.Copy()), second, o.Strategy, o.MergeLists), nil
}

// pairUp returns the entries of first. A key that second has too gets a list of both values.
func pairUp(first, second *value.Dict) (*value.Dict, error) {
	paired := value.NewDict().Update(first)
	for key, v := range first.All() {
		other, ok := second.Lookup(key)
		if !ok {
			continue
		}
		if err := paired.Put(key, value.NewList(v, other)); err != nil {
			return nil, err
		}
	}
	return paired, nil
}
