package state

import (
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

type noQueueArg struct {
	Queue function.NoEffect `arg:"queue=None" doc:"it never waits"`
	_     function.KeywordsOnly
}

type showOptions struct {
	_ function.NoEffect `arg:"concurrent=False" doc:"it never waits"`
	sessionOptions
	_ function.IgnoredKeywords
}

type showAllArgs struct {
	noQueueArg
	testArg
	showOptions
}

type showModsArgs struct {
	modsArg
	testArg
	noQueueArg
	showOptions
}

func showTop(s *session, _ showAllArgs) (value.Value, error) {
	selected, err := compile.Top(s.call)
	if err != nil {
		return nil, err
	}

	shown := value.NewDict()
	for _, selection := range selected {
		shown.Set(selection.Saltenv, value.StrList(selection.Names))
	}
	return shown, nil
}

// loadTop renders all that the top files select.
func (s *session) loadTop() (*compile.High, error) {
	selected, err := compile.Top(s.call)
	if err != nil {
		return nil, err
	}
	return compile.Load(s.call, selected...)
}

func (s *session) lowerTop() ([]*value.Dict, error) {
	h, err := s.loadTop()
	if err != nil {
		return nil, err
	}
	return s.lower(h)
}

func showHighstate(s *session, _ showAllArgs) (value.Value, error) {
	h, err := s.loadTop()
	if err != nil {
		return nil, err
	}
	return h.Data, nil
}

func asList(lowstate []*value.Dict) *value.List {
	list := value.NewList()
	for _, low := range lowstate {
		list.Append(low)
	}
	return list
}

func showLowstate(s *session, _ showAllArgs) (value.Value, error) {
	lowstate, err := s.lowerTop()
	return asList(lowstate), err
}

func showStates(s *session, _ showAllArgs) (value.Value, error) {
	lowstate, err := s.lowerTop()
	if err != nil {
		return nil, err
	}

	// A dictionary keeps each name once, in the order of its first state.
	files := value.NewDict()
	for _, low := range lowstate {
		files.Set(value.Text(low.At("__sls__")), value.True)
	}
	return value.NewList(files.Keys()...), nil
}

func showUsage(s *session, _ showAllArgs) (value.Value, error) {
	selected, err := compile.Top(s.call)
	if err != nil {
		return nil, err
	}
	files, err := s.call.Files()
	if err != nil {
		return nil, err
	}

	usage := value.NewDict()
	for _, env := range files.EnvNames() {
		if err := files.Env(env).CheckListing(""); err != nil {
			return nil, err
		}
		usage.Set(env, usageOf(env, render.ListSLS(files.Env(env)), selected))
	}
	return usage, nil
}

// usageOf sorts the SLS names of an environment into those that are selected and those that are not.
func usageOf(env string, all []string, selected []compile.Selection) *value.Dict {
	var used, unused []string
	for _, name := range all {
		selects := func(s compile.Selection) bool { return s.Saltenv == env && slices.Contains(s.Names, name) }
		if slices.ContainsFunc(selected, selects) {
			used = append(used, name)
		} else {
			unused = append(unused, name)
		}
	}

	return value.NewDict().
		Set("used", value.StrList(used)).
		Set("unused", value.StrList(unused)).
		Set("count_all", value.Int(len(all))).
		Set("count_used", value.Int(len(used))).
		Set("count_unused", value.Int(len(unused)))
}

func showSLS(s *session, a showModsArgs) (value.Value, error) {
	h, err := s.loadMods(a.Mods)
	if err != nil {
		return nil, err
	}
	if err := h.Verify(); err != nil {
		return nil, err
	}
	return h.Data, nil
}

func showLowSLS(s *session, a showModsArgs) (value.Value, error) {
	h, err := s.loadMods(a.Mods)
	if err != nil {
		return nil, err
	}

	lowstate, err := h.AsWritten()
	return asList(lowstate), err
}

func slsExists(s *session, a showModsArgs) (value.Value, error) {
	_, err := showSLS(s, a)
	if _, ok := errors.AsType[compile.Errors](err); ok {
		s.retcode = retcodeCompile
		return value.False, nil
	}
	return value.True, err
}

type idExistsArgs struct {
	IDs value.Value `arg:"ids" doc:"the ids, in a list or between commas"`
	showModsArgs
}

func idExists(s *session, a idExistsArgs) (value.Value, error) {
	h, err := s.loadMods(a.Mods)
	if err != nil {
		return nil, err
	}

	isMissing := func(id string) bool { return !h.Data.Has(id) }
	hasAll := !slices.ContainsFunc(names(a.IDs), isMissing)
	return value.Bool(hasAll), h.Verify()
}
