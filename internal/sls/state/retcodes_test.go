//go:build unix

package state_test

import (
	"context"
	"os"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/cmd"
	"github.com/brinemesh/brine/internal/builtin/mine"
	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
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
		"environ.setval A 1":                     function.RetcodeSoftFailure,
		"environ.setenv '{A: 1}'":                function.RetcodeSoftFailure,
		"mine.update mine_functions=[no.such]":   function.RetcodeSoftFailure,
		"mine.update mine_functions=[test.true]": 0,
		"network.ping down":                      function.RetcodeSoftFailure,
		"network.ping up":                        0,
		"grains.append role db":                  function.RetcodeSoftFailure,
		"grains.remove role web":                 function.RetcodeSoftFailure,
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
