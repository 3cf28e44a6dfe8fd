package bus

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/lang/proptest"
)

func TestAnyTextIsOneTokenAndComesBack(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "text"))
		token := Token(text)
		if back, ok := parseToken(token); !ok || back != text || token == "" || strings.ContainsAny(token, ".*> \t\r\n") {
			t.Fatalf("%q became %q, and then %q", text, token, back)
		}
	})
}

func TestATextHasOneSpelling(t *testing.T) {
	for _, token := range []string{"=61", "a=2e", "a=2", "a=", "==", "a.b", "", "=ZZ"} {
		if text, ok := parseToken(token); ok {
			t.Errorf("%q was read as %q", token, text)
		}
	}
}

func TestSubjectsKeepTheirSpelling(t *testing.T) {
	for got, want := range map[string]string{
		EventSubject("salt/job/1/ret/a.b"):         "brine.events.salt.job.1.ret.a=2Eb",
		EventSubject("/*//>"):                      "brine.events.=.=2A.=.=3E",
		JobLogSubject("20260102150405123456"):      "brine.log.job.20260102150405123456",
		agentPrefixes.up("bü_1-x", "hello"):        "brine.up.b=C3=BC_1-x.hello",
		OpOrder.subject(agentPrefixes, "a=b", "I"): "brine.down.a=3Db.I.order",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCheckAgentID(t *testing.T) {
	for id, valid := range map[string]bool{
		"web1.example.com": true, "büro_2": true, strings.Repeat("a", maxAgentID): true,
		strings.Repeat("a", maxAgentID+1): false,
		"":                                false, ".": false, "..": false, "a/b": false, `a\b`: false, "a\x00": false,
		"a\x1b[2J": false,
		"a\u009b":  false, "\xff": false,
	} {
		if err := CheckAgentID(id); (err == nil) != valid {
			t.Errorf("%q: %v", id, err)
		}
	}
}

func TestHostPort(t *testing.T) {
	for address, want := range map[string]string{
		"salt": "salt:4222", "salt:1": "salt:1", "tls://10.0.0.1:5/": "10.0.0.1:5", "nats://salt": "salt:4222",
		"::1": "[::1]:4222", "[::1]": "[::1]:4222", "[::1]:5": "[::1]:5", "fe80::1%eth0": "[fe80::1%eth0]:4222",
		"": "", ":5": "", "salt:": "", "salt:0": "", "salt:65536": "", "salt:http": "", "a,b": "", "me@salt": "",
		"https://salt": "", "a:b:c": "",
	} {
		if got, err := HostPort(address, 4222); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v, want %q", address, got, err, want)
		}
	}
}
