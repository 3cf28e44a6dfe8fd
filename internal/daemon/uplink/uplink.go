// Package uplink keeps an agent or a syndic connected to some node of a mesh.
//
// Run works in rounds. Each tries the known addresses in turn, and runs a Session on the first link that it gets.
// One session runs at a time. Other goroutines get the current link from Link.
package uplink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	firstRetry = 100 * time.Millisecond
	// lastRetry bounds the wait between rounds while no node answers.
	lastRetry = 5 * time.Second
	// An attempt is short at first, to get past a frozen node, and grows for a crowded one.
	firstAttempt = 3 * time.Second
	lastAttempt  = 24 * time.Second
	// firstLinkTimeout is how long Link keeps waiting for the first link while rounds only time out.
	firstLinkTimeout = 15 * time.Second
	// longestSpread is the most that a mesh can add to that wait.
	longestSpread = time.Minute
	// steadyLink is how long a link must last for the wait between rounds to be short again.
	steadyLink = 5 * time.Second
	// defaultFailback is how often the first address is tried again, unless a setting says.
	defaultFailback = time.Minute
)

// Session uses a link until its context ends, or returns why the link is no good.
type Session func(ctx context.Context, link *bus.AgentLink) error

// Uplink is safe for concurrent use, but has one Run at a time.
type Uplink struct {
	settings   *config.Agent
	instance   string
	key        nkeys.KeyPair
	mesh       *meshStore
	configured []string
	log        zerolog.Logger
	notice     daemon.Notice
	// discovered holds what the last round found. Only Run uses it.
	discovered []string
	// token is dropped once it has done its work, so that a deleted key stays out.
	token  atomic.Pointer[trust.JoinToken]
	spread atomic.Int64
	// stalled says that the last link was left for want of answers.
	stalled atomic.Bool
	// tried is closed once the first round has ended.
	tried     chan struct{}
	markTried func()

	mu   sync.Mutex
	link *bus.AgentLink
	// failure is why the last round failed, while there is no link.
	failure error
	changed chan struct{}
}

// New loads the agent's key and what it knows of its mesh. token may be nil.
func New(settings *config.Agent, instance string, token *trust.JoinToken, log zerolog.Logger) (*Uplink, error) {
	key, err := loadKey(settings.DataDir)
	if err != nil {
		return nil, err
	}
	return WithKey(key, settings, instance, token, log)
}

// WithKey is New for a key that is kept elsewhere, as a syndic's is.
func WithKey(
	key nkeys.KeyPair, settings *config.Agent, instance string, token *trust.JoinToken, log zerolog.Logger,
) (_ *Uplink, err error) {
	u := &Uplink{settings: settings, instance: instance, key: key, log: log, changed: make(chan struct{})}
	u.tried = make(chan struct{})
	u.markTried = sync.OnceFunc(func() { close(u.tried) })
	u.token.Store(token)
	u.configured, err = configuredAddresses(settings)
	if err != nil {
		return nil, err
	}
	u.mesh, err = loadMesh(settings, token)
	if err != nil {
		return nil, err
	}

	if settings.Discovery != nil && u.mesh.anchors().Empty() {
		return nil, errors.New("discovery needs brine_finger or a join token: " +
			"without one, any machine that answers could take this one over")
	}
	if settings.Discovery == nil && len(u.candidates("")) == 0 {
		return nil, errors.New("master names no address")
	}
	if token != nil {
		err = u.mesh.change(func(*meshRecord) {}) // saves what the token says
	}
	return u, err
}

// Learn keeps what the mesh says of itself.
func (u *Uplink) Learn(welcome bus.Welcome) {
	u.remember(func(known *meshRecord) {
		known.Learned = welcome.Addresses
		if len(welcome.Authorities) > 0 {
			known.Pins, known.Authorities = nil, welcome.Authorities
		}
	})
}

// SetSpread takes the Spread of a bus.HeartbeatReply.
func (u *Uplink) SetSpread(spread time.Duration) {
	u.spread.Store(int64(min(max(spread, 0), longestSpread)))
}

func (u *Uplink) currentSpread() time.Duration { return time.Duration(u.spread.Load()) }

func (u *Uplink) remember(edit func(*meshRecord)) {
	if err := u.mesh.change(edit); err != nil {
		u.log.Error().Err(err).Msg("what the agent has learned of its mesh cannot be saved")
	}
}

// publish sets what Link returns, and wakes those who wait in it.
func (u *Uplink) publish(link *bus.AgentLink, failure error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.link, u.failure = link, failure
	close(u.changed)
	u.changed = make(chan struct{})
}

// Link returns the current link. If there is none it waits for the round in
// progress, and returns why that failed.
func (u *Uplink) Link(ctx context.Context) (*bus.AgentLink, error) {
	for {
		u.mu.Lock()
		link, failure, changed := u.link, u.failure, u.changed
		u.mu.Unlock()
		if link != nil || failure != nil {
			return link, failure
		}

		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("no controller is in reach: %w", ctx.Err())
		}
	}
}

// AwaitFirstRound waits until Run has tried each address once, or ctx ends. On a slow line that takes a while.
func (u *Uplink) AwaitFirstRound(ctx context.Context) {
	select {
	case <-u.tried:
	case <-ctx.Done():
	}
}

// Run connects, runs a session on each link, and connects again, until ctx
// ends. It fails only if master_tries or retry_dns say to give up, which they
// can only until a controller has answered: an outage must not end a fleet's agents.
func (u *Uplink) Run(ctx context.Context, session Session) error {
	wait, attempt := firstRetry, firstAttempt
	started := time.Now()
	left := ""        // the address of the last link
	answered := false // whether any controller ever has

	for round := 1; ; round++ {
		// In a crowd, an attempt that gives up leaves its work to the server and then adds more.
		timeout := max(attempt, min(u.currentSpread(), lastAttempt))
		link, address, failed := u.round(ctx, left, timeout)
		connected := link != nil
		if connected {
			u.publish(link, nil)
		}
		u.markTried()

		if connected {
			began := time.Now()
			var err error
			left, err = u.use(ctx, link, address, session)
			failed = failures{{left, err}}
			u.stalled.Store(errors.Is(err, context.DeadlineExceeded))

			attempt = firstAttempt
			if time.Since(began) > steadyLink {
				wait = firstRetry
			}
		}
		if ctx.Err() != nil {
			return nil
		}

		explanation := u.explain(failed, connected)
		if u.notice.Fresh(explanation) {
			u.log.Warn().Msg(explanation)
		}

		// A controller that is silent may only be stalled, unlike one that is not running.
		refused, timedOut := failed.any(isRefusal), failed.any(os.IsTimeout)
		mayBeStalled := !answered && timedOut && !refused && time.Since(started) < firstLinkTimeout
		lastRound := round == u.settings.MasterTries
		if !connected && (!mayBeStalled || lastRound) {
			u.publish(nil, errors.New(explanation))
		}
		answered = answered || connected || refused

		longest := lastRetry
		unresolved := !connected && failed.all(isNameError)
		switch {
		case refused:
			longest = max(u.settings.AcceptanceWaitTime, u.settings.AcceptanceWaitTimeMax, firstRetry)
		case !answered && lastRound:
			return fmt.Errorf("%s; master_tries is %d", explanation, round)
		case unresolved && u.settings.RetryDNS > 0:
			longest = u.settings.RetryDNS
		// Salt's manual asks for retry_dns: 0 with failover, where it only means "try the next".
		case unresolved && !answered && u.settings.MasterType != "failover":
			return errors.New(explanation + "; retry_dns is 0")
		}

		if timedOut {
			attempt = min(2*attempt, lastAttempt)
		}

		// This is no retry.Backoff, because the longest wait and the spread change from round to round.
		wait = min(wait, longest)
		retry.Pause(ctx, wait/4+rand.N(wait*3/4+u.currentSpread()+1))
		wait *= 2
	}
}

// round tries each address once, and left last. It returns the first link and its address, or why each one failed.
func (u *Uplink) round(ctx context.Context, left string, attempt time.Duration) (*bus.AgentLink, string, failures) {
	var failed failures
	if err := u.discover(ctx); err != nil {
		failed = append(failed, failure{"discovery", err})
	}

	for _, address := range u.candidates(left) {
		link, err := u.dial(ctx, address, attempt)
		if err == nil {
			return link, address, nil
		}
		failed = append(failed, failure{address, err})
	}
	return nil, "", failed
}

func (u *Uplink) dial(ctx context.Context, address string, timeout time.Duration) (*bus.AgentLink, error) {
	host, _, _ := net.SplitHostPort(address)
	source, err := sourceAddress(u.settings, host)
	if err != nil {
		return nil, err
	}

	firstPin := ""
	dial := bus.AgentDial{
		ID:        u.settings.ID,
		Instance:  u.instance,
		Key:       u.key,
		Address:   address,
		Timeout:   timeout,
		StartSlow: u.stalled.Load(),
		Dialer:    net.Dialer{LocalAddr: source},
		TLS:       u.mesh.anchors().ClientConfig(host, func(pin string) { firstPin = pin }),
	}

	if token := u.token.Load(); token != nil {
		dial.JoinSecret = token.Secret
	}

	link, err := bus.DialAgent(ctx, dial)
	if firstPin != "" && (err == nil || errors.Is(err, bus.ErrNotAdmitted)) {
		u.log.Warn().Str("address", address).Str("fingerprint", firstPin).
			Msg("trusting the CA key from now on, unchecked: compare it with what `brine key -F` shows there. " +
				"A join token or brine_finger would check it")
		u.remember(func(known *meshRecord) { known.Pins = []string{firstPin} })
	}
	if err == nil {
		u.token.Store(nil)
	}
	return link, err
}

// use runs sessions on a link and on any that it fails back to. It returns the last address and why it was left.
func (u *Uplink) use(ctx context.Context, link *bus.AgentLink, address string, session Session) (string, error) {
	defer u.publish(nil, nil)

	for {
		u.publish(link, nil)
		u.log.Info().Str("address", address).Msg("connected")
		linkCtx, leave := context.WithCancelCause(ctx)
		var better *bus.AgentLink
		var watching sync.WaitGroup
		watching.Go(func() {
			select {
			case <-link.Closed():
				leave(errors.New("the connection was closed"))
			case <-linkCtx.Done():
			}
		})

		if first := u.candidates("")[0]; u.settings.MasterFailback && address != first {
			watching.Go(func() {
				better = u.awaitReturnOf(linkCtx, first)
				if better != nil {
					leave(nil)
				}
			})
		}

		err := cmp.Or(session(linkCtx, link), context.Cause(linkCtx))
		leave(nil)
		watching.Wait()
		if better == nil {
			link.Close()
			return address, err
		}

		// The old link outlasts the new one's first heartbeat, so the agent never looks offline.
		time.AfterFunc(time.Second, link.Close)
		link, address = better, u.candidates("")[0]
	}
}

// awaitReturnOf dials an address until it gets a link. It returns nil if ctx ends first.
func (u *Uplink) awaitReturnOf(ctx context.Context, address string) *bus.AgentLink {
	interval := cmp.Or(u.settings.MasterFailbackInterval, u.settings.MasterAliveInterval, defaultFailback)
	for retry.Pause(ctx, interval) {
		if link, err := u.dial(ctx, address, firstAttempt); err == nil {
			return link
		}
	}
	return nil
}

// Working says that a session has got through, which ends whatever trouble was last logged.
func (u *Uplink) Working() {
	if u.notice.Clear() {
		u.log.Warn().Msg("the agent is connected and accepted")
	}
}
