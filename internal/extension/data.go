package extension

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

// Grains returns core with the site's grains added. A function that fails is logged, and adds none.
func (s *Set) Grains(ctx context.Context, core *value.Dict) *value.Dict {
	s.collectedFrom.Store(s.scan())
	if len(s.files(kindGrains, false)) == 0 {
		return core
	}
	// The grains and the pillar are being made, so asking for them would wait for this.
	all := core.Copy()
	early := *s.Env()
	early.Functions, early.Extensions = early.Functions.With(nil), nil
	early.Pillar, early.Grains = nil, function.FixedGrains(all, errEarlyGrains)
	env := function.NewEnv(early)

	c := &function.Call{Ctx: ctx, Env: env, Job: &function.Job{}}
	for _, f := range s.all(kindGrains, env) {
		more, err := s.fetch(c, f, f.message())
		switch {
		case err != nil:
			env.Log.Error().Err(err).Str("function", f.name).Msg("a custom function's grains are missing")
		case s.Settings.GrainsDeepMerge:
			value.Merge(all, more.Copy(), false)
		default:
			all.Update(more)
		}
	}
	return all
}

var errEarlyGrains = errors.New("the grains cannot be changed while they are collected")

// fetch returns a dictionary within extension_timeout, or nil if the function has nothing to give.
func (s *Set) fetch(c *function.Call, f *siteFunction, request *value.Dict) (*value.Dict, error) {
	c, cancel := s.withDeadline(c)
	defer cancel()
	answer, err := (&exchange{set: s, call: c, file: f.file}).run(request)
	data, ok := answer.(*value.Dict)
	if err == nil && !ok && value.Truth(answer) {
		err = fmt.Errorf("%s must return a dictionary, and returned a %s", f.name, answer.TypeName())
	}
	return data, err
}

// ExternalPillar implements pillar.Extender.
func (s *Set) ExternalPillar(name string, builtIn bool) (pillar.Source, error) {
	f, err := s.find(kindPillar, name+".ext_pillar", builtIn)
	if f == nil {
		return nil, err
	}
	return externalPillar{s, f}, nil
}

type externalPillar struct {
	set *Set
	*siteFunction
}

func (p externalPillar) Fetch(c *function.Call, config value.Value, soFar *value.Dict) (*value.Dict, error) {
	args, isList := value.Sequence(config)
	kwargs, isDict := config.(*value.Dict)
	if !isList && !isDict {
		args = []value.Value{config}
	}
	args = slices.Concat([]value.Value{value.Str(c.Env.ID), soFar}, args)
	return p.set.fetch(c, p.siteFunction, p.message().Set("args", value.NewList(args...)).Set("kwargs", kwargs.Copy()))
}

// Returner returns nil if the site has no returner of that name, with an error if it knows why.
func (s *Set) Returner(name string) (func(c *function.Call, ret *value.Dict) error, error) {
	call, err := s.ReturnerFunction(name + ".returner")
	if call == nil {
		return nil, err
	}
	return func(c *function.Call, ret *value.Dict) error { return call(c, ret) }, nil
}

// ReturnerFunction is Returner for any function of one, such as "audit.event_return".
func (s *Set) ReturnerFunction(name string) (func(c *function.Call, args ...value.Value) error, error) {
	f, err := s.find(kindReturners, name, false)
	if f == nil {
		return nil, err
	}
	return func(c *function.Call, args ...value.Value) error {
		_, err := (&exchange{set: s, call: c, file: f.file}).run(f.message().Set("args", value.NewList(args...)))
		return err
	}, nil
}
