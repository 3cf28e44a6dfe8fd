package access

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestOnlyTheBlacklistBindsAJobFromAbove(t *testing.T) {
	blacklist := value.NewDict().Set("users", value.StrList([]string{"sudo_eve"})).
		Set("modules", value.StrList([]string{"cmd.run"}))
	g := &Gate{
		Options:  Options{Events: announce.New(nil, zerolog.Nop()), Log: zerolog.Nop()},
		policy:   policy{Access: &config.Access{SudoACL: true, PublisherACLBlacklist: blacklist}},
		refusals: newRateLimit(100, time.Second),
	}

	for _, c := range []struct {
		user, function string
		denied         bool
	}{
		{"sudo_ann", "test.echo", false},
		{"sudo_ann", "cmd.run", true},
		{"sudo_eve", "test.echo", true},
	} {
		request := jobs.Request{User: c.user, Calls: []jobs.Call{{Function: "test.ping"}, {Function: c.function}}}
		if err := g.ApproveFromAbove(&request); (err != nil) != c.denied {
			t.Errorf("%s of %s from above: %v", c.function, c.user, err)
		}
		if _, err := g.Approve(AdminPrincipal(),
			&jobs.Submission{ID: jobs.NewID(), Request: request}); bus.CodeOf(err) != bus.Denied {
			t.Errorf("%s of %s, who has no grant here: %v", c.function, c.user, err)
		}
	}
}
