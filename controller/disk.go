package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/controller/internal/audit"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// freeSpaceToStart is the free space without which the store is not opened, since opening it writes.
	freeSpaceToStart = 4 << 20
	// reopenPause paces the restarts on a disk that has room and fails all the same.
	reopenPause = 2 * time.Second
	// A controller reports a full disk every reportFullEvery, and the others believe that for fullReportLasts.
	reportFullEvery = time.Second
	fullReportLasts = 5 * reportFullEvery
)

// serveWithReopening serves, and restarts the embedded server after a failed write or when the store is found
// damaged. The server recovers from neither by itself.
func serveWithReopening(
	ctx context.Context, settings *config.Controller, log zerolog.Logger, meters *meters, ready func(string),
) error {
	// The caller is told only of the first start.
	announce := func(addresses string) {
		if ready != nil {
			ready(addresses)
		}
		ready = func(string) { log.Warn().Msg("the store is open again, and the controller is in service") }
	}

	for {
		if node.ModeOf(settings) != node.External && !hasFreeSpace(settings.DataDir) {
			log.Error().Str("folder", settings.DataDir).Int("needed_mib", freeSpaceToStart>>20).
				Msg("the controller's disk is full: it starts once its folder has room")
			awaitFreeSpace(ctx, settings.DataDir)
		}
		if ctx.Err() != nil {
			return nil
		}

		if err := node.CheckStorePresent(settings); err != nil {
			return err
		}
		if err := serve(ctx, settings, log, meters, announce); !errors.Is(err, audit.ErrReopen) {
			return err
		}
	}
}

// awaitWritableDisk returns once the store is worth opening again. Until then the
// controller stays up, to tell those who ask what is wrong.
func (c *controller) awaitWritableDisk(ctx context.Context, cause error) error {
	when := "once it has room"
	if hasFreeSpace(c.settings.DataDir) {
		when = "shortly, since the disk is not full"
	}
	c.log.Error().Err(cause).Str("folder", c.settings.DataDir).
		Msg("the store cannot write to its disk. Agents keep their returns, and the store is opened again " + when)

	retry.Pause(ctx, reopenPause)
	awaitFreeSpace(ctx, c.settings.DataDir)
	return audit.ErrReopen
}

// fullDisks has, for each controller, when it last said that its disk is full. It is safe for concurrent use.
type fullDisks struct {
	mu       sync.Mutex
	reported map[string]time.Time
}

func (d *fullDisks) add(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()

	if d.reported == nil {
		d.reported = map[string]time.Time{}
	}
	d.reported[name] = time.Now()
}

func (d *fullDisks) names() (names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()

	for name, when := range d.reported {
		if time.Since(when) < fullReportLasts {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// shareFullDisks lets a cluster's controllers know of each other's full disks until ctx ends. Their leases cannot:
// those are written to the same disks.
func (c *controller) shareFullDisks(ctx context.Context) error {
	if c.node.Mode != node.Clustered {
		return nil
	}
	if err := c.control.OnFullDisk(c.fullDisks.add); err != nil {
		return err
	}

	for retry.Pause(ctx, reportFullEvery) {
		if !hasFreeSpace(c.node.StoreDir()) {
			_ = c.control.ReportFullDisk(c.node.Name) // it is repeated
		}
	}
	return nil
}

// whyOutOfService explains a lease that has not been renewed for long.
func (c *controller) whyOutOfService() error {
	if err := c.diskQuota.Check(); err != nil && c.node.Size == 1 {
		return err
	}

	full := c.fullDisks.names()
	switch {
	case len(full) > c.node.Replicas/2:
		return bus.Errorf(bus.NoQuorum, "the disk is full on %d of the %d controllers (%s), so nothing can be stored: "+
			"make room for their data_dir", len(full), c.node.Size, strings.Join(full, ", "))
	case slices.Contains(full, c.node.Name):
		return bus.Errorf(bus.NoQuorum, "the disk is full on controller %s, so it cannot act: "+
			"make room for its data_dir", c.node.Name)
	}

	reason := fmt.Sprintf("it cannot reach a majority of the %d servers", c.node.Size)
	if len(full) > 0 {
		reason += ", and the disk is full on " + strings.Join(full, ", ")
	}
	return bus.Errorf(bus.NoQuorum, "controller %s has no quorum: %s", c.node.Name, reason)
}

func hasFreeSpace(dir string) bool {
	usage, err := disk.Usage(dir)
	return err != nil || usage.Total == 0 || usage.Free >= freeSpaceToStart
}

func awaitFreeSpace(ctx context.Context, dir string) {
	for !hasFreeSpace(dir) && retry.Pause(ctx, time.Second/4) {
	}
}
