package controller

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/config"
)

const (
	// roomToStart is the free space without which the store is not opened, since opening it writes.
	roomToStart = 4 << 20
	// reopenPause paces the restarts on a disk that has room and fails all the same.
	reopenPause = 2 * time.Second
)

var errReopen = errors.New("the store must be opened again")

// serveThroughFullDisks starts the embedded server anew after a failed write, which it does not recover from by itself.
func serveThroughFullDisks(ctx context.Context, settings *config.Controller, log zerolog.Logger, meters *meters, ready func(string)) error {
	announce := func(addresses string) {
		if ready != nil {
			ready(addresses)
		}
		ready = func(string) { log.Warn().Msg("the store is open again, and the controller is in service") }
	}
	for {
		if node.ModeOf(settings) != node.External && !hasRoom(settings.DataDir) {
			log.Error().Msgf("the controller's disk is full: it starts once %s has %d MiB free", settings.DataDir, roomToStart>>20)
			awaitRoom(ctx, settings.DataDir)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err := serve(ctx, settings, log, meters, announce); !errors.Is(err, errReopen) {
			return err
		}
	}
}

// outlastFullDisk returns once the store is worth opening again. Until then the
// controller stays up, to tell those who ask what is wrong.
func (c *controller) outlastFullDisk(ctx context.Context, cause error) error {
	c.log.Error().Err(cause).Msgf("the store cannot write to its disk. Agents keep their returns, and the store is opened again once %s has room", c.settings.DataDir)
	bus.Pause(ctx, reopenPause)
	awaitRoom(ctx, c.settings.DataDir)
	return errReopen
}

func hasRoom(dir string) bool {
	usage, err := disk.Usage(dir)
	return err != nil || usage.Total == 0 || usage.Free >= roomToStart
}

func awaitRoom(ctx context.Context, dir string) {
	for !hasRoom(dir) && bus.Pause(ctx, time.Second/4) {
	}
}
