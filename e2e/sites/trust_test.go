//go:build unix

package sites

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func TestOnlyAnOperatorMakesASite(t *testing.T) {
	t.Parallel()
	top := mesh.New(t)
	top.Run("syndic").Expect(t, 1, "syndic_master must name")
	paris := newSite(t, top.Node, "paris")
	paris.Agent("p1")
	// The top has auto_accept.
	paris.syndic.Await("brine key -a syndic:paris")
	accept(t, top, "paris")
	paris.syndic.Await("set order_masters")
	top.Run("exec", "*", "test.ping").Expect(t, 2)

	top.Set("order_masters: true")
	top.Restart()
	top.AwaitAgent("p1")
	expectAnswers(t, top, "p1", "*")
}

// dial connects under an id with a key of the test's own, and accepts it if need be.
func dial(t *testing.T, top *mesh.Mesh, id string) (link *bus.AgentLink) {
	t.Helper()
	key, err := nkeys.CreateUser()
	if err != nil {
		t.Fatal(err)
	}

	mesh.Eventually(t, id+" to be admitted", func() bool {
		tls := trust.Anchors{}.ClientConfig("127.0.0.1", func(string) {})
		link, err = bus.DialAgent(t.Context(), bus.AgentDial{ID: id, Instance: "site", Key: key, Address: top.Address, TLS: tls, Timeout: mesh.WaitLimit})
		if err != nil {
			top.Run("key", "-y", "-a", id)
		}
		return err == nil
	})

	t.Cleanup(link.Close)
	return link
}

func TestAgentsAndSitesKeepToTheirOwnRequests(t *testing.T) {
	t.Parallel()
	top := mesh.New(t, "order_masters: true")
	agent, syndic := dial(t, top, "web1"), dial(t, top, "syndic:mock")
	join := func(ctx context.Context, link *bus.AgentLink) error {
		roster := map[string][]string{"meshes": {"mock"}}
		_, err := bus.BulkOp[map[string][]string, bus.Welcome]("site-join").Call(ctx, link, mesh.WaitLimit, roster)
		return err
	}
	hello := func(ctx context.Context, link *bus.AgentLink) error {
		_, err := bus.OpHello.Call(ctx, link, bus.Hello{Instance: "one", Grains: []byte{0xa0}})
		return err
	}
	// A request of the wrong kind is dropped, so it gets as long as the right ones take.
	ctx, enough := context.WithCancel(t.Context())
	defer enough()
	dropped := make(chan error, 2)
	go func() { dropped <- join(ctx, agent) }()
	go func() { dropped <- hello(ctx, syndic) }()
	if err := errors.Join(join(ctx, syndic), hello(ctx, agent)); err != nil {
		t.Fatal(err)
	}

	startAgent(top, "hq")
	turns, jid := hold(t, top, "hq")
	forged := bus.Encode(jobs.Entry{Kind: jobs.KindReturn, JID: jobs.ID(jid), Agent: "hq", Instance: "one", Seq: 1, Data: jobs.Text("forged")})
	verdicts, err := bus.AgentOp[bus.Delivery, []bus.Verdict]("site-deliver").Call(ctx, syndic, bus.Delivery{Records: [][]byte{forged}})
	if err != nil || len(verdicts) != 1 || !strings.Contains(verdicts[0].Reason, "is not this site's") {
		t.Errorf("a site's return for the top's agent: %v, %v", verdicts, err)
	}
	if _, err := bus.BulkOp[string, struct{}]("site-share").Call(ctx, syndic, mesh.WaitLimit, jid); bus.CodeOf(err) != bus.NotFound {
		t.Errorf("a site asked for a job that is not its own: %v", err)
	}
	turns.Finish(0, "hq")
	expectOnce(t, top, turns, jid, "hq")

	enough()
	for range cap(dropped) {
		if err := <-dropped; !errors.Is(err, context.Canceled) {
			t.Errorf("a request of the wrong kind was answered: %v", err)
		}
	}
	top.NewAgent("syndic:web1").Run("agent").Expect(t, 1, "is a syndic's")
}

func TestAnIDStaysWithTheFirst(t *testing.T) {
	t.Parallel()
	top := mesh.New(t, "order_masters: true")
	top.Agent("hq", "grains: {city: top}")
	paris := join(t, top, "paris", []string{"p1"})
	rome := join(t, top, "rome", []string{"hq", "p1", "r1"})
	awaitText(t, top, "site rome has agents whose ids are taken: hq, p1", "status")
	if countEvents(top, "brine/site/rome/contested", "p1") != 1 {
		t.Error("the contested id was not announced once")
	}
	expectAnswers(t, top, "r1", "-G", "city:rome")
	if cities := top.Must("exec", "-L", "hq,p1", "grains.get", "city"); strings.Contains(cities, "rome") {
		t.Errorf("a job went to the second claimant: %s", cities)
	}

	rome.Must("exec", "*", "event.send", "app/claim")
	// A site's records go up in order, so the events are settled by the time that this returns.
	expectAnswers(t, top, "r1", "r1")
	if events := top.Must("events", "--no-follow", "app/claim"); strings.Count(events, "\n") != 0 || !strings.Contains(events, "r1") {
		t.Errorf("want only the event of r1, got %s", events)
	}

	top.NewAgent("r1").Start()
	awaitText(t, top, "r1", "key", "-l", "pre")
	top.Run("key", "-y", "-a", "r1").Expect(t, 1, "site rome has an agent with this id")

	paris.Must("key", "-y", "-r", "p1", "--include-accepted")
	awaitText(t, top, "rome", "exec", "p1", "grains.get", "city")
}

func TestALoopIsRefused(t *testing.T) {
	t.Parallel()
	first := &mesh.Mesh{Node: mesh.NewController(t, "order_masters: true", "syndic_id: first")}
	second := newSite(t, first.Node, "second", "order_masters: true")
	first.Set("syndic_master: " + second.Address)
	first.Start()
	accept(t, first, "second")
	second.Agent("s1")
	first.AwaitAgent("s1")

	syndic := startSyndic(t, first.Node)
	accept(t, second.Mesh, "first")
	syndic.Await("this would make a loop")
	awaitText(t, second.Mesh, "site first is refused, since it would make a loop", "status")
	awaitText(t, first, "this would make a loop", "status")
	expectAnswers(t, first, "s1", "*")
	expectAnswers(t, second.Mesh, "s1", "*")
}
