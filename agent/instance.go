package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/agent/internal/beacon"
	"github.com/brinemesh/brine/agent/internal/outbox"
	"github.com/brinemesh/brine/agent/internal/reactor"
	"github.com/brinemesh/brine/agent/internal/reserve"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/grains"
	"github.com/brinemesh/brine/internal/daemon/uplink"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/internal/returner"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/reaction"
	"github.com/brinemesh/brine/internal/worker"
)

// instance is one start of an agent process: the daemon, or `brine call`.
type instance struct {
	settings *config.Agent
	log      zerolog.Logger
	id       string
	started  time.Time
	rules    worker.Rules

	// env holds the parts below as functions see them; see takeRole.
	env        *function.Env
	grains     *grains.Store
	returners  *returner.Set
	beacons    *beacon.Engine
	extensions *extension.Set
	// content and pillar are set together, by setContent.
	content content
	pillar  *pillar.Store

	// localTrees is set only on a masterless instance.
	localTrees *gitfs.Trees
	// device is set only on a proxy agent.
	device *device
	// reactor is set only in a daemon with that setting.
	reactor *reactor.Reactor
	// outbox and uplink are nil where no controller is in use.
	outbox *outbox.Outbox
	uplink *uplink.Uplink
}

// instanceOptions are what an instance may have beyond its settings.
type instanceOptions struct {
	// proxy makes it a proxy agent.
	proxy *config.Proxy
	// grainsChanged hears of new grains.
	grainsChanged func(context.Context, *value.Dict) error
}

// newInstance reads and starts nothing.
func newInstance(settings *config.Agent, log zerolog.Logger, options instanceOptions) *instance {
	in := &instance{
		settings: settings, log: log, id: rand.Text()[:16], started: time.Now(),
		rules: worker.RulesOf(settings, options.proxy != nil), env: &function.Env{},
	}

	in.extensions = in.newExtensions()
	if options.proxy != nil {
		in.device = in.newDevice(options.proxy)
	}
	in.grains = in.newGrains(options.grainsChanged)
	in.returners, in.beacons = in.newReturners(), in.newBeacons()

	*in.env = *function.NewEnv(in.sharedEnv())
	return in
}

func (in *instance) clock() time.Duration { return time.Since(in.started) }

func (in *instance) newGrains(changed func(context.Context, *value.Dict) error) *grains.Store {
	s := in.settings
	options := grains.Options{
		ID: s.ID, Dir: s.Dir, Configured: s.Grains, Custom: in.extensions.Grains, Changed: changed, Log: in.log,
		FQDNs: s.EnableFQDNsGrains, GPUs: s.EnableGPUGrains && s.EnableLspci,
		ServerIDChecksum: s.Opts.At("server_id_use_crc"),
	}

	if in.device != nil {
		options.Device, options.Dir = in.deviceGrains, filepath.Join(s.Dir, "proxy.d", s.ID)
	}
	if len(s.Masters) > 0 {
		options.Master = s.Masters[0]
	}
	return grains.NewStore(options)
}

// visibleGrains returns the grains that functions and the pillar get.
func (in *instance) visibleGrains() function.Grains {
	if in.settings.SkipGrains {
		return skippedGrains{in.grains}
	}
	return in.grains
}

// skippedGrains is what functions and the pillar get under skip_grains.
type skippedGrains struct{ *grains.Store }

func (skippedGrains) All() *value.Dict { return value.NewDict() }

func (in *instance) openOutbox(space *reserve.Reserve) (err error) {
	in.outbox, err = outbox.Open(outbox.Options{
		Dir: filepath.Join(in.settings.DataDir, "outbox"), Instance: in.id,
		MaxBytes: in.settings.OutboxMaxBytes, Reserve: space, Log: in.log,
	})
	return err
}

func (in *instance) openUplink(token *trust.JoinToken) (err error) {
	if in.settings.MasterType == "func" {
		if err := in.askForMasters(); err != nil {
			return err
		}
	}
	in.uplink, err = uplink.New(in.settings, in.id, token, in.log)
	return err
}

// Send implements function.Events.
func (in *instance) Send(ctx context.Context, tag string, data value.Value) error {
	entry, err := in.event(tag, data, nil)
	if err != nil {
		return err
	}
	entry.Cause = reaction.Cause(ctx)
	in.reactor.Hear(ctx, entry)
	return in.outbox.PutOnDisk(entry)
}

// event wraps data as Salt does. extra holds any further fields.
func (in *instance) event(tag string, data value.Value, extra *value.Dict) (jobs.Entry, error) {
	if err := jobs.CheckAgentTag(tag, in.settings.ID); err != nil {
		return jobs.Entry{}, err
	}
	fields := value.NewDict().Set("id", value.Str(in.settings.ID)).Set("tag", value.Str(tag)).Set("data", data).
		Set("cmd", value.Str("_minion_event")).Set("pretag", value.None).Update(extra)
	return eventEntry(tag, fields)
}

func eventEntry(tag string, fields *value.Dict) (jobs.Entry, error) {
	encoded, err := value.EncodeCBOR(fields)
	if err == nil && len(encoded) > jobs.MaxEvent {
		err = fmt.Errorf("the event takes %d bytes, over the limit of %d MiB", len(encoded), jobs.MaxEvent>>20)
	}
	return jobs.Entry{Kind: jobs.KindEvent, Tag: tag, Data: encoded}, err
}

// flush gives the outbox a moment to empty, unless no controller is in reach.
// Until ctx ends, it then gives a slow line the time that it needs.
func (in *instance) flush(ctx context.Context) {
	if in.uplink == nil {
		return
	}
	moment, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if in.outbox.Backlog().Records > 0 {
		in.uplink.AwaitFirstRound(ctx)
	}

	if _, err := in.uplink.Link(moment); err == nil {
		// A slow handshake may have used up the first moment.
		linked, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		in.outbox.Flush(linked)
	}

	if left := in.outbox.FlushWhileMoving(ctx); left > 0 {
		in.log.Warn().Int("records", left).
			Msg("returns and events are not sent yet; the agent sends those on disk once it can")
	}
}
