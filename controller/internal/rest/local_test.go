package rest

import (
	"slices"
	"testing"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestExecutorsReachTheRequest(t *testing.T) {
	s, options := &server{settings: &config.Controller{}}, value.NewDict().Set("splaytime", value.Int(3))
	command := newCommand("local", "test.ping").Set("tgt", value.Str("*"))
	if j, err := readLocal(s, command, nil); err != nil || len(j.request.Needs()) > 0 {
		t.Fatalf("a plain command gives %+v, %v", j, err)
	}

	for _, names := range []value.Value{value.StrList([]string{"splay", "direct_call"}), value.Str("splay,direct_call")} {
		j, err := readLocal(s, command.Set("module_executors", names).Set("executor_opts", options), nil)
		if err != nil || !slices.Equal(j.request.Executors, []string{"splay", "direct_call"}) ||
			!value.Equal(value.Readable(j.request.ExecutorOpts), options) {
			t.Errorf("%s gives %+v, %v", value.Repr(names), j, err)
		}
	}
}

func TestAPIACLFindsADirectorysNameInAnyCase(t *testing.T) {
	web := &config.HTTP{Addresses: map[string][]string{"Ann": {"192.0.2.1"}, "*": {"*"}}}
	x := &exchange{server: &server{web: web, log: zerolog.Nop()}, source: "192.0.2.2"}
	if x.checkAddress("ldap", "aNN") == nil || x.checkAddress("file", "Ann") == nil {
		t.Error("Ann is let in from another address")
	}
	if err := x.checkAddress("file", "ann"); err != nil {
		t.Error(err)
	}
}
