package server

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestTheServersOwnErrorsReachTheLog(t *testing.T) {
	warn, fail := (*logger).Warnf, (*logger).Errorf
	for _, test := range []struct {
		say         func(*logger, string, ...any)
		line, level string
	}{
		{fail, "Can't start JetStream: permission denied", "error"},
		{warn, "Filestore [BRINE_LOG] loadBlock error: message block data missing", "warn"},
		{warn, "Filestore [BRINE_LOG] Stream state outdated, last block has additional entries, will rebuild", "info"},
		{warn, "Filestore [BRINE_LOG] Recovering stream state from index errored: corrupt state file", "info"},
		{warn, "Waiting for routing to be established...", "debug"},
		{fail, "127.0.0.1:40000 - cid:7 - TLS handshake error: EOF", "debug"},
		{fail, `127.0.0.1:40000 - cid:7 - Publish Violation - Subject "corrupt"`, "debug"},
		{fail, "Error trying to connect to route (attempt 1): connection refused", "debug"},
	} {
		var log strings.Builder
		test.say(newLogger(zerolog.New(&log)), "%s", test.line)
		if !strings.Contains(log.String(), `"level":"`+test.level+`"`) {
			t.Errorf("want the level %s, got %s", test.level, &log)
		}
	}
}
