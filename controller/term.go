package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/controller/internal/api"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/reactor"
	"github.com/brinemesh/brine/controller/internal/schedule"
	"github.com/brinemesh/brine/controller/internal/syndic"
	"github.com/brinemesh/brine/controller/internal/versions"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	// startGrace is how long a controller that has just started calls itself unavailable, not cut off.
	startGrace = 12 * time.Second
	// admissionWait is how long an agent that connects before the first term is kept waiting.
	admissionWait = 1500 * time.Millisecond
)

// serveTerm does all that needs the lease, until it is lost.
func (c *controller) serveTerm(ctx context.Context) error {
	for c.beginTerm(ctx) != nil {
		if !retry.Pause(ctx, 100*time.Millisecond) {
			return nil
		}
	}

	// Nothing of this term may still run when the next begins.
	ctx, end := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer end()

	running.Go(c.work.Begin(ctx))
	if err := c.subscribe(ctx); err != nil {
		c.log.Error().Err(err).Msg("the controller cannot subscribe")
		return nil // the next term tries again
	}
	c.idleSince.Store(nil)
	c.announceTerm()

	for _, loop := range []func(context.Context){c.keys.Sweep, c.index.Run, c.reactor.Run, c.forwarder.Run, c.runEngines} {
		running.Go(func() { loop(ctx) })
	}
	for _, task := range slices.Concat(c.historyTasks(), c.scheduleTasks(), c.upkeepTasks()) {
		running.Go(func() { c.repeat(ctx, task) })
	}
	<-ctx.Done()

	if errors.Is(context.Cause(ctx), bus.ErrLeaseLost) {
		// It has been without a quorum for the lease's whole validity, so it gets no grace.
		c.idleSince.Store(new(time.Now().Add(-startGrace)))
		c.log.Warn().Msg("this controller has lost its quorum, and stops acting until it is back")
	} else {
		c.idleSince.Store(new(time.Now()))
	}
	return nil
}

// subscribe answers agents, syndics and the JSON endpoints until ctx ends.
func (c *controller) subscribe(ctx context.Context) error {
	queries := &api.Endpoints{Gate: c.gate, Work: c.work, Index: c.index, Fleet: c.fleet, Status: c.status}
	return errors.Join(c.serveAgents(ctx), c.serveSites(ctx), queries.Serve(ctx, c.node.Store, c.userHubs, c.node.Name))
}

// scheduleTasks returns the task that runs the controllers' schedule, if they have one.
func (c *controller) scheduleTasks() []task {
	if c.settings.Schedule.Len() == 0 {
		return nil
	}

	scheduler := schedule.New(schedule.Options{
		Entries: c.settings.Schedule, Returners: c.settings.ScheduleReturners, Log: c.log,
		Store: c.control.Store, Ledger: c.ledger, Leases: c.leases, Submit: c.dispatch.Submit, BesideSalt: c.besideSalt,
	})
	return []task{{"running the schedule", schedule.StepEvery, scheduler.Step}}
}

// upkeepTasks returns the other tasks of one term.
func (c *controller) upkeepTasks() []task {
	publisher := c.fleet.NewPublisher()
	publishPresence := func(ctx context.Context) error { return publisher.Step(ctx, c.leases.IsLeader()) }
	copyEvents := func(ctx context.Context) error {
		return history.CopyEvents(ctx, c.control, c.ledger, c.leases.IsLeader, c.node.MayHaveSubscriber)
	}

	return []task{
		{"publishing presence", time.Second / 2, publishPresence},
		{"noting the controllers' addresses", time.Second, c.publishAddresses},
		{"removing unused versions of the trees", versions.TidyEvery, c.tidyTrees},
		{"following the syncs of custom code", c.syncsEvery(), c.custom.Follow},
		{"removing expired tokens", time.Hour, c.keys.RemoveExpiredTokens},
		{"removing expired logins", time.Hour, c.gate.RemoveExpiredSessions},
		{"serving this machine's users", localUsersEvery, c.serveLocalUsers},
		{"copying events", time.Second, copyEvents},
		{"forgetting replaced controllers", time.Second, c.forgetReplaced},
		{"placing replicas", placeEvery, c.placeReplicas()},
		{"looking for problems", 10 * time.Second, c.lookForProblems},
	}
}

// lookForProblems returns this controller's problems as an error, so that they are logged.
func (c *controller) lookForProblems(ctx context.Context) error {
	c.node.InspectServers(ctx)
	if problems := c.ownProblems(); len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

func (c *controller) beginTerm(ctx context.Context) error {
	if err := c.fleet.BeginTerm(ctx); err != nil {
		return err
	}
	if err := c.forwarder.Begin(ctx); err != nil {
		return err
	}
	if err := c.reactor.Begin(ctx); err != nil {
		return err
	}
	if len(c.settings.SyndicMasters) > 0 {
		if err := syndic.Begin(ctx, c.control.Store); err != nil {
			return err
		}
	}

	if err := c.publishAddresses(ctx); err != nil {
		c.log.Error().Err(err).Msg("the admin's credentials cannot be written")
	}
	return nil
}

func (c *controller) announceTerm() {
	if c.ready == nil {
		c.log.Info().Msg("the controller is in service")
		return
	}
	c.ready(strings.Join(c.node.Addresses, ", "))
	c.ready = func(string) { c.log.Warn().Msg("this controller has its quorum back") }
}

// task is work that is repeated throughout a term.
type task struct {
	name     string
	interval time.Duration
	do       func(context.Context) error
}

// repeat runs a task until ctx ends. It logs a failure only if that lasts longer than an election.
func (c *controller) repeat(ctx context.Context, task task) {
	var notice daemon.Notice
	for lastSuccess := time.Now(); ; {
		if err := task.do(ctx); err == nil {
			lastSuccess = time.Now()
		} else if ctx.Err() == nil && time.Since(lastSuccess) > startGrace/2 && notice.Fresh(err.Error()) {
			c.log.Warn().Err(err).Msg(task.name)
		}
		if !retry.Pause(ctx, task.interval) {
			return
		}
	}
}

// inService says why the controller cannot act now, or returns nil.
func (c *controller) inService() error {
	switch since := c.idleSince.Load(); {
	case since == nil:
		return nil
	case time.Since(*since) < startGrace:
		return bus.Errorf(bus.Unavailable, "controller %s is starting or stopping", c.node.Name)
	}
	return c.whyOutOfService()
}

func (c *controller) admit(ctx context.Context, applicant bus.Applicant) (admission bus.Admission, err error) {
	if c.node.IsProbe(applicant) {
		return admission, nil
	}
	defer func() { c.meters.countAdmission(err) }()

	// A client that is refused backs off, which takes longer than the rest of a start.
	giveUp := time.Now().Add(admissionWait)
	for bus.CodeOf(c.inService()) == bus.Unavailable && time.Now().Before(giveUp) {
		retry.Pause(ctx, 10*time.Millisecond)
	}

	if err := c.inService(); err != nil {
		return admission, err
	}
	if err := c.node.Audit.MayAdmit(); err != nil {
		return admission, err
	}

	ctx, cancel := context.WithTimeout(ctx, 3*bus.StoreTimeout)
	defer cancel()

	if !applicant.IsAgent() {
		return c.gate.Admit(ctx, applicant)
	}
	return admission, c.keys.Admit(ctx, applicant)
}

// describe is what the lease says of this controller.
func (c *controller) describe() bus.Lease {
	lease := bus.Lease{
		Addresses: c.node.Addresses, Started: c.started, Size: c.node.Size, Version: version.Brine(),
		HasTrees:   c.content.Versions.HasTrees(),
		BesideSalt: c.salt.Active(),
		Follows:    c.forwarder.Followers(),
		Problems:   slices.Concat(c.ownProblems(), c.content.Own.Problems(), c.forwarder.Problems()),
	}

	if c.reactor.Enabled() {
		lease.Follows = append(lease.Follows, reactor.Follower)
		lease.Problems = append(lease.Problems, c.reactor.Problems()...)
	}
	if len(c.settings.SyndicMasters) > 0 {
		lease.Follows = append(lease.Follows, syndic.Follower)
	}
	return lease
}

func (c *controller) ownProblems() []string {
	problems := slices.Concat(
		c.node.CertificateProblems(), c.node.PeerProblems(), c.node.Audit.OwnProblems(), c.clocks.Problems())
	if warning := c.diskQuota.Warning(); warning != "" {
		problems = append(problems, warning)
	}
	return problems
}

// publishAddresses passes the controllers' addresses on to the agents and the command line.
func (c *controller) publishAddresses(context.Context) error {
	welcome := bus.Welcome{Addresses: slices.Clone(c.node.Addresses)}
	for _, member := range c.leases.Members() {
		if c.node.Size > 1 {
			welcome.Addresses = append(welcome.Addresses, member.Addresses...)
		}
	}

	slices.Sort(welcome.Addresses)
	welcome.Addresses = slices.Compact(welcome.Addresses)

	for _, authority := range c.node.Authorities {
		welcome.Authorities = append(welcome.Authorities, authority.Raw)
	}

	// Sorted, so that every controller arrives at the same digest.
	pins := slices.Sorted(slices.Values(c.node.Pins()))
	welcome.Digest = strings.ReplaceAll(trust.Fingerprint(fmt.Append(nil, welcome.Addresses, pins)), ":", "")[:16]
	c.welcome.Store(&welcome)
	return c.node.WriteCredentials(welcome.Addresses)
}
