package hosts_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/value"
)

func newSite(t *testing.T) *statetest.Site {
	site := statetest.New(t, `printf '# caf\351\r\n192.0.2.1 a b c\n192.0.2.2  d' > hosts`)
	site.Env.Settings = site.Env.Settings.With(value.NewDict().Set("hosts.file", value.Str(site.Dir+"/hosts")))
	return site
}

func TestOtherLinesKeepTheirBytes(t *testing.T) {
	site := newSite(t)
	site.Converge(`a b: {host.absent: [ip: 192.0.2.1]}`)
	site.Expect("cat -A hosts", "# cafM-i^M$\n192.0.2.1^I^Ic$\n192.0.2.2  d")
}

func TestALineBreakIsRefused(t *testing.T) {
	site := newSite(t)
	site.Refuse(`"e\n192.0.2.9 bank": {host.present: [ip: 192.0.2.1]}`, "one line")
	site.Refuse(`192.0.2.1: {host.only: [hostnames: ["e\n192.0.2.9 bank"]]}`, "one line")
	site.Refuse(`e: {host.present: [ip: 192.0.2.1, comment: "x\n192.0.2.9 bank"]}`, "one line")
	if result := site.Call("hosts.set_host", "192.0.2.1", `"e\n192.0.2.9 bank"`); result.Err == nil {
		t.Errorf("hosts.set_host gave %v", result.Value)
	}
}
