package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/intake"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/controller/internal/syndic"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// RunSyndic joins the mesh of the controller on this machine to the one that
// syndic_master names, until ctx ends. It does not use Config.Ready.
func RunSyndic(ctx context.Context, cfg Config) error {
	settings, err := config.LoadSyndic(config.Source{Dir: cfg.Dir, Overrides: cfg.Settings})
	if err != nil {
		return err
	}

	process, err := daemon.Start(&settings.Link.Common, cfg.Log)
	if err != nil {
		return err
	}
	defer process.Close()

	daemon.NotifyReady(process.Log)
	err = syndic.Run(ctx, settings, process.Log)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// serveSites registers every request that an accepted syndic can make. It gets no pillar, no file and no mine.
func (c *controller) serveSites(ctx context.Context) error {
	// A join is answered even without order_masters, so that the syndic learns why it is refused.
	if err := site.OpJoin.Serve(ctx, c.siteHub, c.join); err != nil || !c.settings.OrderMasters {
		return err
	}

	return errors.Join(
		site.OpBeat.Observe(ctx, c.siteHub, c.fleet.RecordSiteBeat),
		site.OpBeat.Serve(ctx, c.siteHub, c.answerSiteBeat),
		site.OpEnrol.Serve(ctx, c.siteHub,
			func(ctx context.Context, syndic string, profiles []site.Profile) (struct{}, error) {
				return struct{}{}, c.fleet.Enrol(ctx, syndic, profiles)
			}),
		site.OpShare.Serve(ctx, c.siteHub, c.dispatch.Share),
		site.OpEnded.Serve(ctx, c.siteHub, c.dispatch.EndedOf),
		site.OpDeliver.Serve(ctx, c.siteHub, c.deliverSite),
	)
}

func (c *controller) join(ctx context.Context, syndic string, roster site.Roster) (bus.Welcome, error) {
	first, name := !c.fleet.IsLinked(syndic), site.Name(syndic)
	err := c.fleet.Join(ctx, syndic, roster)
	if err == nil && first {
		started := fmt.Sprintf("Syndic %s started at %s", name, time.Now().Format(time.ANSIC))
		c.events.Fire("salt/syndic/"+name+"/start",
			value.NewDict().Set("id", value.Str(name)).Set("data", value.Str(started)))
	}
	return *c.welcome.Load(), err
}

func (c *controller) answerSiteBeat(ctx context.Context, syndic string, beat site.Beat) (site.BeatReply, error) {
	reply := site.BeatReply{Rejoin: !c.fleet.HasJoined(syndic), Digest: c.welcome.Load().Digest}
	if reply.Rejoin {
		return reply, nil
	}

	var err error
	reply.Unenrolled, err = c.fleet.Unenrolled(ctx, syndic, beat.Members)
	return reply, err
}

func (c *controller) deliverSite(ctx context.Context, syndic string, delivery bus.Delivery) ([]bus.Verdict, error) {
	// A record is refused for good, so this must know who holds each id by now.
	if err := c.fleet.Sync(ctx); err != nil {
		return nil, err
	}
	if !c.fleet.HasJoined(syndic) {
		return nil, bus.Errorf(bus.Unavailable, "the site has not joined")
	}

	sender := intake.Site{
		Syndic: syndic, Agents: c.fleet.SizeOf(syndic),
		SpeaksFor: func(agent string) bool { return c.fleet.MayClaim(syndic, agent) },
	}
	return c.intake.DeliverSite(ctx, sender, delivery)
}

func (c *controller) relay(ctx context.Context, _ *access.Principal, relay site.Relay) error {
	return c.dispatch.Relay(ctx, relay)
}

// addSitesTo adds the sites beneath this mesh, and its own link to the one above.
func (c *controller) addSitesTo(ctx context.Context, status *admin.Status) {
	sites, problems := c.fleet.Sites()
	status.Sites, status.Problems = sites, append(status.Problems, problems...)
	if len(c.settings.SyndicMasters) > 0 {
		if problem := syndic.Problem(ctx, c.control.Store); problem != "" {
			status.Problems = append(status.Problems, "the link to the higher mesh is down: "+problem)
		}
	}
}
