package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/targeting"
)

// counted returns size bytes in which no two stretches are alike.
func counted(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "%x,", i)
	}
	return text.String()[:size]
}

// callWeb1 runs one function through the Go client, since no command line holds megabytes.
func callWeb1(t *testing.T, client *jobs.Client, call jobs.Call) (jobs.Result, error) {
	id, err := client.Submit(t.Context(), jobs.Request{Target: targeting.Target{Expr: "web1"}, Calls: []jobs.Call{call}})
	if err != nil {
		return jobs.Result{}, err
	}

	for update, err := range client.Watch(t.Context(), id, patientWatch) {
		if err != nil {
			return jobs.Result{}, err
		}
		if update.Result != nil {
			return *update.Result, nil
		}
	}
	return jobs.Result{}, fmt.Errorf("job %s has no result", id)
}

func TestTheLimitOnArguments(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	binary.NeedsPlainBuild(t)
	m := mesh.New(t)
	m.Agent("web1")
	client := adminClient(t, m)
	const framing = 5 // of a long text in CBOR
	text := counted(jobs.MaxArguments - framing)
	result, err := callWeb1(t, client, jobs.Call{Function: "test.echo", Args: []jobs.Value{jobs.Text(text)}})
	if err != nil || sha256.Sum256(result.Value) != sha256.Sum256(jobs.Text(text)) {
		t.Errorf("at the limit: %v, %s, %.100q", err, result.Outcome, result.Value.String())
	}

	_, err = callWeb1(t, client, jobs.Call{Function: "test.echo", Args: []jobs.Value{jobs.Text(text + "x")}})
	if err == nil || !strings.Contains(err.Error(), "over the limit of 16 MiB") {
		t.Errorf("over the limit: %v", err)
	}
	m.Run("jobs", "list").Expect(t, 0, "test.echo")
}

func TestTheLimitOnAnEvent(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	client := adminClient(t, m)
	send := func(tag, text string) jobs.Result {
		data, _ := jobs.ValueOf(map[string]string{"text": text})
		result, err := callWeb1(t, client, jobs.Call{Function: "event.send", Args: []jobs.Value{jobs.Text(tag), data}})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}

	// The event holds the text twice, since it carries its job's arguments too.
	const half = jobs.MaxEvent / 2
	if result := send("site/over", counted(half)); result.Succeeded() || !strings.Contains(result.Value.String(), "over the limit of 1 MiB") {
		t.Errorf("over the limit: %.200q", result.Value.String())
	}

	text := counted(half - 1000)
	if result := send("site/large", text); !result.Succeeded() {
		t.Fatalf("under the limit: %.200q", result.Value.String())
	}
	if line := awaitEvent(t, m, "site/*"); !strings.HasPrefix(line, "site/large") || !strings.Contains(line, text) {
		t.Errorf("the event is not whole: %.200q", line)
	}
}

func TestTheLimitOnAnID(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t)

	// Each of these bytes takes three in a subject.
	longest := strings.Repeat("é.", 85)
	m.Agent(longest)
	m.Run("exec", longest, "cmd.run", "echo reached").Expect(t, 0, "reached")
	for _, id := range []string{longest + "x", strings.Repeat("x", 1<<20)} {
		m.NewAgent(id).Run("agent").Expect(t, 1, "255 bytes")
	}
}

func TestTheLimitOnPendingKeys(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	binary.NeedsPlainBuild(t)
	const limit = 20_000
	m := &mesh.Mesh{Node: mesh.NewController(t)}
	m.Start()
	m.AwaitReady()

	// So many handshakes would take a minute, so all but the last keys are written as a controller writes them.
	js, err := jetstream.New(m.Admin().Conn)
	record := fmt.Appendf(nil, `{"v": 1, "state": "pending", "key": %q}`, trust.Public(newKey(t)))
	for i := 1; i < limit && err == nil; i++ {
		_, err = js.Publish(t.Context(), fmt.Sprint("$KV.brine_keys.waiting", i), record)
	}

	if err != nil {
		t.Fatal(err)
	}

	apply := func(id string) (listed bool) {
		m.Must("key", "-l", "pre")
		if _, err := (&handmade{t: t, m: m, id: id, key: newKey(t)}).dial(); !errors.Is(err, bus.ErrNotAdmitted) {
			t.Fatalf("%s: %v", id, err)
		}
		return strings.Contains(m.Must("key", "-l", "pre"), id)
	}

	if !apply("last") || apply("surplus") {
		t.Errorf("want the key that makes %d to be listed, and the next not", limit)
	}

	m.AwaitLog("20000 keys are pending, which is the limit")
	m.Must("key", "-y", "-d", "waiting1")
	if !apply("surplus") {
		t.Error("a deleted key leaves no room")
	}
}

func TestTheLimitsOnWhatAnAgentSaysOfItself(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	h := enrolHandmade(t, mesh.New(t), "web1")
	sized := func(size int) jobs.Value {
		encoded, _ := jobs.ValueOf(map[string]string{"text": counted(size)})
		return encoded
	}

	hello := func(hello bus.Hello) error {
		hello.Instance = handmadeInstance
		_, err := bus.OpHello.Call(t.Context(), h.link, hello)
		return err
	}

	for _, limit := range []struct {
		under, over int
		named       string
		send        func(size int) error
	}{
		{256<<10 - 20, 900 << 10, "262144", func(size int) error { return hello(bus.Hello{Grains: sized(size)}) }},
		{128, 900 << 10, "saltenv", func(size int) error { return hello(bus.Hello{Grains: sized(1), Saltenv: counted(size)}) }},
		{512<<10 - 100, 16 << 20, "512 KiB", func(size int) error {
			_, err := trees.OpMinePut.Call(t.Context(), h.link, mesh.WaitLimit, trees.MineChange{Put: map[string]trees.MineEntry{"large": {Data: sized(size)}}})
			return err
		}},
	} {
		if err := limit.send(limit.over); err == nil || !strings.Contains(err.Error(), limit.named) {
			t.Errorf("over the limit that says %s: %v", limit.named, err)
		}
		if err := limit.send(limit.under); err != nil {
			t.Errorf("under the limit that says %s: %v", limit.named, err)
		}
	}
}

func TestTheLimitOnLiveOutput(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	binary.NeedsPlainBuild(t)
	m := mesh.New(t)
	m.Agent("web1")
	const notice = "live output stops at 8 MiB"

	// Each line takes 1 KiB.
	command := func(lines int) string { return fmt.Sprintf("seq -f %%01023g %d", lines) }
	if shown := m.Must("exec", "--follow", "web1", "cmd.run", command(8<<10-1)); strings.Contains(shown, notice) {
		t.Error("output under the limit is cut")
	}

	const lines = 24 << 10
	heading, shown, _ := strings.Cut(m.Must("exec", "--follow", "--show-jid", "web1", "cmd.run", command(lines)), "\n")
	if !strings.Contains(shown, notice) {
		t.Error("output over the limit does not say so")
	}

	stored := fromJSON[map[string]string](t, m.Must("run", "jobs.lookup_jid", jidIn(t, heading), "--out=json"))["web1"]
	if got := strings.Count(stored, "\n") + 1; got != lines {
		t.Errorf("the return has %d of %d lines", got, lines)
	}
}

func TestTheLimitOnTheAnswerToAQuery(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	binary.NeedsPlainBuild(t)
	const limit = 16 << 20
	body := counted(4 * limit)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Path[1:])
		_, _ = io.WriteString(w, body[:size]) // the agent hangs up at the limit
	}))
	defer server.Close()

	m := mesh.New(t)
	m.Agent("web1")
	shown := m.Must("exec", "--out=json", "web1", "http.query", fmt.Sprint(server.URL, "/", limit))
	if got := fromJSON[map[string]struct{ Body string }](t, shown)["web1"].Body; got != body[:limit] {
		t.Errorf("at the limit: got %d bytes that are not those served", len(got))
	}
	m.Run("exec", "web1", "http.query", fmt.Sprint(server.URL, "/", len(body))).Expect(t, 1, "over the limit of 16 MiB")
}

func TestTheLimitOnAPillar(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	binary.NeedsPlainBuild(t)
	root := mesh.TempDir(t)
	mesh.WriteFile(t, filepath.Join(root, "top.sls"), "base: {'*': [large]}")

	// Aliases make a large pillar from a small text, which the limit on a template's output would stop first.
	write := func(mib int) {
		text := fmt.Sprintf("part: &part {{ 'x' * 1048576 }}\nparts: [%s]\nlast: whole\n", strings.Repeat("*part, ", mib-1))
		mesh.WriteFile(t, filepath.Join(root, "large.sls"), text)
	}

	m := mesh.New(t, "pillar_roots: {base: ["+root+"]}")
	m.Agent("web1")
	write(63)
	m.Run("exec", "web1", "saltutil.refresh_pillar", "wait=True").Expect(t, 0)
	m.Run("exec", "web1", "pillar.get", "last").Expect(t, 0, "whole")
	write(200)
	m.Run("exec", "web1", "pillar.items").Expect(t, 1, "over the limit of 64 MiB")
}
