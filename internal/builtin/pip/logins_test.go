package pip

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func TestALoginLeavesTheCommandLine(t *testing.T) {
	env := value.NewDict()
	rest := moveLogins(strings.Fields("install --index-url=https://u:p@a/ --extra-index-url=https://b/ "+
		"--extra-index-url=https://t@c/ --extra-index-url=https://t@d/ tool"), env)

	if got := strings.Join(rest, " "); got != "install --extra-index-url=https://b/ tool" {
		t.Errorf("the arguments are %s", got)
	}
	const want = "{'PIP_INDEX_URL': 'https://u:p@a/', 'PIP_EXTRA_INDEX_URL': 'https://t@c/ https://t@d/'}"
	if got := value.Repr(env); got != want {
		t.Errorf("the variables are %s", got)
	}
}
