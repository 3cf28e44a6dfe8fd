//go:build unix

package state_test

import (
	"context"
	"os"
	"testing"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules/cmd"
	"github.com/brinemesh/brine/internal/modules/mine"
	"github.com/brinemesh/brine/internal/states/statetest"
	"github.com/brinemesh/brine/internal/value"
)

// memoryGrains keeps the static grains without a file.
type memoryGrains struct{ static *value.Dict }

func (g memoryGrains) All() *value.Dict              { return g.static }
func (g memoryGrains) Refresh(context.Context) error { return nil }
func (g memoryGrains) EditStatic(_ context.Context, edit func(*value.Dict) error) error {
	return edit(g.static)
}

func TestAFailureThatSaltCallsSuccessHasARetcode(t *testing.T) {
	// The real ping exits with 1 when no answer comes. This one sends nothing.
	s := statetest.New(t, `printf '#!/bin/sh\necho done; test "$4" = up\n' >ping; chmod +x ping`)
	t.Setenv("PATH", s.Dir+":"+os.Getenv("PATH"))
	s.Env.Mine = mine.Local{Env: s.Env}
	s.Env.Grains = memoryGrains{value.NewDict().Set("role", value.Str("web"))}

	for line, want := range map[string]int{
		"environ.setval A 1":                     module.RetcodeSoftFailure,
		"environ.setenv '{A: 1}'":                module.RetcodeSoftFailure,
		"mine.update mine_functions=[no.such]":   module.RetcodeSoftFailure,
		"mine.update mine_functions=[test.true]": 0,
		"network.ping down":                      module.RetcodeSoftFailure,
		"network.ping up":                        0,
		"grains.append role db":                  module.RetcodeSoftFailure,
		"grains.remove role web":                 module.RetcodeSoftFailure,
		"grains.append roles db":                 0,
		"grains.remove roles absent":             0,
	} {
		words, err := cmd.SplitWords(line)
		s.Must(err)
		if result := s.Call(words[0], words[1:]...); result.Retcode != want {
			t.Errorf("%s gave %s and retcode %d, want %d", line, value.Text(result.Value), result.Retcode, want)
		}
	}
}
