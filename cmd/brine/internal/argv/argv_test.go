package argv

import (
	"strings"
	"testing"
)

func TestWhatIsConcealed(t *testing.T) {
	// Each * stands where the rest of its word is overwritten.
	for _, line := range []string{
		"brine agent --join *T --id web1",
		"brine agent --join=*T --join-file /etc/token",
		"brine exec --pass *T web1 test.ping",
		"brine call git.clone /srv/a https://*u:p@host/a https://host/a@b https_user=u https_pass=*p",
		"brine call state.apply pillar=*{} test=True",
		"brine call shadow.set_password *ann *hash --local",
	} {
		words := strings.Fields(strings.ReplaceAll(line, "*", ""))
		for i, start := range secretStarts(words) {
			words[i] = words[i][:start] + "*" + words[i][start:]
		}
		if got := strings.Join(words, " "); got != line {
			t.Errorf("got %s, want %s", got, line)
		}
	}
}
