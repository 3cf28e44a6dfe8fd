package state

import (
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

func showTop(s *session) (value.Value, error) {
	selected, err := compile.Top(s.call)
	shown := value.NewDict()
	for _, selection := range selected {
		shown.Set(selection.Saltenv, value.StrList(selection.Names))
	}
	return shown, err
}

func (s *session) loadTop() (*compile.High, error) {
	selected, err := compile.Top(s.call)
	if err != nil {
		return nil, err
	}
	return compile.Load(s.call, selected...)
}

func showHighstate(s *session) (value.Value, error) {
	h, err := s.loadTop()
	if err != nil {
		return nil, err
	}
	return h.Data, nil
}

func asList(lowstate []*value.Dict, err error) (value.Value, error) {
	list := value.NewList()
	for _, low := range lowstate {
		list.Append(low)
	}
	return list, err
}

func showLowstate(s *session) (value.Value, error) { return asList(s.lower(s.loadTop())) }

func showStates(s *session) (value.Value, error) {
	lowstate, err := s.lower(s.loadTop())
	files := value.NewDict()
	for _, low := range lowstate {
		files.Set(value.Text(low.At("__sls__")), value.True)
	}
	return value.NewList(files.Keys()...), err
}

func showUsage(s *session) (value.Value, error) {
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

		var used, unused []string
		for _, name := range render.ListSLS(files.Env(env)) {
			if slices.ContainsFunc(selected, func(s compile.Selection) bool { return s.Saltenv == env && slices.Contains(s.Names, name) }) {
				used = append(used, name)
			} else {
				unused = append(unused, name)
			}
		}
		usage.Set(env, value.NewDict().Set("used", value.StrList(used)).Set("unused", value.StrList(unused)).
			Set("count_all", value.Int(len(used)+len(unused))).Set("count_used", value.Int(len(used))).Set("count_unused", value.Int(len(unused))))
	}
	return usage, nil
}

func showSLS(s *session) (value.Value, error) {
	h, err := s.loadMods()
	if err != nil {
		return nil, err
	}
	return h.Data, h.Verify()
}

func showLowSLS(s *session) (value.Value, error) {
	h, err := s.loadMods()
	if err != nil {
		return nil, err
	}
	return asList(h.AsWritten())
}

func slsExists(s *session) (value.Value, error) {
	_, err := showSLS(s)
	if _, ok := errors.AsType[compile.Errors](err); ok {
		s.retcode = retcodeCompile
		return value.False, nil
	}
	return value.True, err
}

func idExists(s *session) (value.Value, error) {
	h, err := s.loadMods()
	if err != nil {
		return nil, err
	}
	return value.Bool(!slices.ContainsFunc(names(s.Value("ids")), func(id string) bool { return !h.Data.Has(id) })), h.Verify()
}
