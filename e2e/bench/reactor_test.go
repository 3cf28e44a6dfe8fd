package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// BenchmarkReactions times a burst of start events, each from an agent of its own, until the job of each is stored.
func BenchmarkReactions(b *testing.B) {
	file := filepath.Join(b.TempDir(), "start.sls")
	mesh.WriteFile(b, file, "a: {local.test.echo: [tgt: web1, arg: [{{ data.id }}]]}")
	_, path := start(b, "reactor", fmt.Sprintf("['salt/minion/new*/start': %q]", file))
	control := mesh.Connect(b, path)
	entries := make([]jobs.Entry, b.N)
	for i := range entries {
		id := fmt.Sprint("new", i)
		entries[i] = jobs.Entry{Kind: jobs.KindEvent, Agent: id, Tag: "salt/minion/" + id + "/start", Data: jobs.Text("started")}
	}

	b.ResetTimer()
	options := jobs.EventOptions{Since: time.Now(), Match: func(tag string) bool { return strings.HasSuffix(tag, "/new") }}
	if err := jobs.NewLedger(control.Store).Append(b.Context(), entries); err != nil {
		b.Fatal(err)
	}

	left := b.N
	for _, err := range jobs.NewClient(control).Events(b.Context(), options) {
		if err != nil {
			b.Fatal(err)
		}
		left--
		if left == 0 {
			break
		}
	}
	b.StopTimer()
}
