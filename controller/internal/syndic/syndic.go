// Package syndic is the daemon that joins a site's mesh to a higher one. Package site has the exchange.
//
// It keeps nothing of its own but the CA that it trusts. Its name, its key and
// its cursor are in the site's store, so any of the site's syndics can take over.
//
// Records go up in the order of the site's ledger, except that small returns may overtake on a slow line. While
// the higher mesh is slow or away, they wait in the site's history, which is not trimmed past the cursor.
package syndic

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/uplink"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const retryPause = 250 * time.Millisecond

// syndic is one process.
type syndic struct {
	settings  *config.Syndic
	log       zerolog.Logger
	notice    daemon.Notice
	control   *bus.Control
	ledger    *jobs.Ledger
	uplink    *uplink.Uplink
	linkLease *linkLease
	// shares are fetched over as many links as that takes.
	shares shares
}

// Run holds the site's link whenever no other syndic does, until ctx ends.
func Run(ctx context.Context, settings *config.Syndic, log zerolog.Logger) error {
	s := &syndic{settings: settings, log: log}
	if !s.retryUntilDone(ctx, "waiting for this site's controller", func() error { return s.connect(ctx) }) {
		return nil
	}
	defer s.control.Conn.Close()

	if err := s.openUplink(ctx); err != nil {
		return err
	}

	for ctx.Err() == nil {
		if err := s.serveTerm(ctx); err != nil {
			return err
		}
	}
	return nil
}

// retryUntilDone repeats an attempt until it succeeds, and reports false if ctx ends first.
func (s *syndic) retryUntilDone(ctx context.Context, what string, attempt func() error) bool {
	for {
		err := attempt()
		if err == nil {
			return true
		}
		if ctx.Err() == nil && s.notice.Fresh(err.Error()) {
			s.log.Warn().Err(err).Msg(what)
		}
		if !retry.Pause(ctx, retryPause) {
			return false
		}
	}
}

func (s *syndic) connect(ctx context.Context) error {
	credentials, err := bus.ReadCredentials(filepath.Join(s.settings.Site.DataDir, bus.CredentialsFile))
	if err != nil {
		return err
	}
	s.control, err = credentials.Control(ctx)
	if err != nil {
		return err
	}
	if _, err := site.OpSurvey.Call(ctx, s.control, ""); err != nil {
		s.control.Conn.Close()
		return err
	}

	s.ledger = jobs.NewLedger(s.control.Store)
	s.linkLease = newLinkLease(s.control.Store, s.settings.Link.DataDir)
	return nil
}

// identity is what brine_syndic holds, under identityKey.
type identity struct {
	Name string `json:"name"`
	Seed string `json:"seed"`
}

const identityKey = "identity"

// openUplink gives the site a name and a key, unless it has them.
func (s *syndic) openUplink(ctx context.Context) error {
	bucket := bus.OpenBucket[identity](s.control.Store, bus.Syndic)
	var stored bus.Record[identity]
	const what = "reading the site's key"
	read := func() (err error) {
		stored, err = bucket.Get(ctx, identityKey)
		return err
	}
	if !s.retryUntilDone(ctx, what, read) {
		return ctx.Err()
	}

	name := cmp.Or(s.settings.Site.SyndicID, stored.Value.Name)
	if name == "" {
		agent, err := config.LoadAgent(config.Source{Dir: s.settings.Site.Dir})
		if err != nil {
			return fmt.Errorf("syndic_id is not set, and the agent's id cannot be read: %w", err)
		}
		name = agent.ID
	}

	fresh, err := nkeys.CreateUser()
	err = errors.Join(err, bus.CheckAgentID(bus.SyndicPrefix+name))
	if err != nil {
		return fmt.Errorf("syndic_id: %w", err)
	}

	// A key that another syndic of the site has stored meanwhile wins.
	write := func() (err error) {
		stored, err = bucket.Change(ctx, identityKey, func(i *identity) bool {
			before := *i
			*i = identity{cmp.Or(s.settings.Site.SyndicID, i.Name, name), cmp.Or(i.Seed, trust.Seed(fresh))}
			return *i != before
		})
		return err
	}
	if !s.retryUntilDone(ctx, what, write) {
		return ctx.Err()
	}

	key, err := nkeys.FromSeed([]byte(stored.Value.Seed))
	if err != nil {
		return fmt.Errorf("the site's key in %s is damaged: %w", bus.Syndic, err)
	}

	s.settings.Link.ID = bus.SyndicPrefix + stored.Value.Name
	s.uplink, err = uplink.WithKey(key, s.settings.Link, site.Instance, nil, s.log)
	return err
}

// serveTerm waits for its turn, and keeps the link up for as long as that lasts.
func (s *syndic) serveTerm(ctx context.Context) error {
	for waiting := false; ; {
		var taken bool
		take := func() (err error) {
			taken, err = s.linkLease.take(ctx)
			return err
		}
		if !s.retryUntilDone(ctx, "waiting for this site's store", take) {
			return nil
		}
		if taken {
			break
		}
		if !waiting {
			waiting = true
			s.log.Info().Msg("another syndic of this site has the link, and this one stands by")
		}
		retry.Pause(ctx, renewEvery)
	}

	s.log.Info().Msg("this syndic has the site's link")
	term, end := context.WithCancel(ctx)
	group, term := errgroup.WithContext(term)
	group.Go(func() error {
		defer end()
		if err := s.linkLease.keep(term, s.linkProblem); ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("this syndic gives up the site's link")
		}
		return nil
	})

	group.Go(func() error { return s.uplink.Run(term, s.session) })
	err := group.Wait()
	s.linkLease.leave(ctx)
	return err
}

// linkProblem says why the link is down, or nothing.
func (s *syndic) linkProblem(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()

	if s.linkLease.linked.Load() {
		return ""
	}
	if _, err := s.uplink.Link(ctx); err != nil && ctx.Err() == nil {
		return err.Error()
	}
	if last := s.linkLease.lastFailure.Load(); last != nil {
		return *last
	}
	return "it is connecting"
}

// session is one link to the higher mesh.
type session struct {
	*syndic
	link     *bus.AgentLink
	instance string
	started  time.Time
	// backlog is on its way up. The roster tells of it, and of the shares, so that the higher mesh waits for them.
	backlog *backlog
}

func (s *syndic) session(ctx context.Context, link *bus.AgentLink) error {
	current := &session{
		syndic: s, link: link, instance: rand.Text(), started: time.Now(), backlog: newBacklog(&s.linkLease.sent),
	}
	err := current.run(ctx)
	if ctx.Err() != nil {
		err = nil
	}

	s.linkLease.linked.Store(false)
	if err != nil {
		s.linkLease.lastFailure.Store(new(err.Error()))
	}
	return err
}

func (s *session) run(ctx context.Context) error {
	roster := newRoster(s)
	down, up := newDownstream(s, roster), &upstream{session: s, roster: roster}

	// A controller may send orders as soon as it has heard a beat.
	if err := errors.Join(down.listen(ctx), up.listen()); err != nil {
		return err
	}
	if err := roster.refresh(ctx); err != nil {
		return err
	}

	s.uplink.Working()
	s.linkLease.linked.Store(true)
	s.linkLease.lastFailure.Store(nil)

	loops := []func(context.Context) error{roster.run, down.run, down.closeEnded, up.read, up.send, up.overtake}
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range loops {
		group.Go(func() error { return loop(ctx) })
	}
	return group.Wait()
}
