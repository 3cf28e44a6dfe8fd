package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/agent/internal/proxy"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// device is what a proxy agent has beyond any other.
type device struct {
	proxy.Device
	shared *config.Proxy
	// attached is closed after the first attempt to reach the device, which jobs wait for.
	attached chan struct{}
	// woken says that there is a new pillar.
	woken chan struct{}
	// delegate is nil unless this agent may be a control proxy.
	delegate func(ids []string)
	// described holds the settings under which the device gave its grains, or nil if the last attempt failed.
	described atomic.Pointer[value.Dict]
	failures  daemon.Notice
	// kind is the proxytype of the last attempt.
	kind string
}

func (in *instance) newDevice(shared *config.Proxy) *device {
	held := func() *value.Dict {
		if in.pillar == nil {
			return nil
		}
		return in.pillar.Held()
	}

	// A driver's own code does act on the proxy's host.
	onHost := in.rules
	onHost.Proxy = false

	return &device{
		Device: proxy.Device{Options: proxy.Options{
			Configured: shared.Device, Pillar: held, Extensions: in.extensions,
			Host: onHost.Functions(in.extensions.Functions()),
		}},
		shared: shared, attached: make(chan struct{}), woken: make(chan struct{}, 1),
	}
}

// deviceGrains falls back on the last that the device gave, so that targets still find it while it is down.
func (in *instance) deviceGrains(ctx context.Context) *value.Dict {
	path := filepath.Join(in.settings.DataDir, "device-grains.cbor")
	saved, _ := os.ReadFile(path) // there are none at first
	last, _ := value.DecodeCBORDict(saved)
	settings := in.device.Settings()
	if settings == nil {
		return last
	}
	// The grains are being collected, so the driver gets the last ones.
	env := in.extensions.Env()
	env.Grains = function.FixedGrains(last.Copy().Set("id", value.Str(env.ID)), errCollecting)
	ctx, cancel := context.WithTimeout(ctx, in.settings.ExtensionTimeout)
	defer cancel()
	grains, err := in.device.Grains(&function.Call{Ctx: ctx, Env: env, Job: &function.Job{}})
	in.logDeviceState(err)
	if err != nil {
		in.device.described.Store(nil)
		return last
	}

	in.device.described.Store(settings)
	if data, err := value.EncodeCBOR(grains); err == nil && !value.Equal(grains, last.Copy()) {
		err := errors.Join(daemon.MakePrivateDir(in.settings.DataDir), atomicfile.Write(path, data, 0o600))
		if err != nil {
			in.log.Warn().Err(err).Msg("the device's grains cannot be saved")
		}
	}
	return grains
}

var errCollecting = errors.New("the grains cannot be changed while they are collected")

func (in *instance) logDeviceState(err error) {
	if err == nil && in.device.failures.Clear() {
		in.log.Warn().Msg("the device is in service")
	} else if err != nil && !errors.Is(err, context.Canceled) && in.device.failures.Fresh(err.Error()) {
		in.log.Error().Err(err).Msg("the device is out of service")
	}
}

// attach reaches the device, with a sync if it lacks the driver, and gets the grains and the pillar that follow.
func (in *instance) attach(ctx context.Context) error {
	if _, err := in.pillar.Current(ctx); err != nil {
		return err
	}
	if kind := value.Text(in.device.Settings().At("proxytype")); kind != in.device.kind {
		in.device.kind = kind
		in.extensions.Reload() // which files load depends on it
	}
	c := &function.Call{Ctx: ctx, Env: in.env, Job: &function.Job{}}
	_, err := in.device.Functions(c)
	if errors.Is(err, proxy.ErrNoDriver) {
		// The sync must work even where the settings rule out saltutil.
		syncing := *in.env
		syncing.Functions = syncing.Functions.Behind(nil)
		kwargs := value.NewDict().Set("refresh", value.False)
		if err := function.Execute(ctx, &syncing, c.Job, "saltutil.sync_all", nil, kwargs).Err; err != nil {
			return err
		}
	}
	if in.device.delegate != nil {
		if ids, known := in.device.Delegates(); known {
			in.device.delegate(ids)
		}
	}
	if err := in.device.KeepAlive(c); err != nil {
		return err
	}
	if in.device.upToDate() {
		in.logDeviceState(nil)
		return nil
	}

	// The pillar may depend on the device's grains.
	before := in.grains.All()
	if err := in.grains.Refresh(ctx); err != nil || value.Equal(before, in.grains.All()) {
		return err
	}
	return in.pillar.Refresh(ctx)
}

func (v *device) upToDate() bool {
	described := v.described.Load()
	return described != nil && value.Equal(described, v.Settings().Copy())
}

// keepDevice makes the first attempt, and leaves the later ones to a goroutine of loops.
func (d *service) keepDevice(ctx context.Context, loops *sync.WaitGroup) {
	var tried *value.Dict
	try := func() {
		if err := d.attach(ctx); err != nil {
			d.logDeviceState(err)
		}
		tried = d.device.Settings().Copy()
	}

	try()
	close(d.device.attached)
	if d.uplink != nil {
		d.fireStart()
	}

	loops.Go(func() {
		ticker := time.NewTicker(d.device.shared.KeepAliveInterval)
		defer ticker.Stop()

		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if d.device.shared.KeepAlive || !d.device.upToDate() {
					try()
				}
			case <-d.device.woken:
				if !value.Equal(tried, d.device.Settings().Copy()) {
					try()
				}
			}
		}
	})
}

// wake may be called on an agent without a device.
func (v *device) wake() {
	if v != nil {
		select {
		case v.woken <- struct{}{}:
		default:
		}
	}
}

// await holds a job until the first attempt is over, so that it sees the device's grains.
func (v *device) await(ctx context.Context) error {
	if v == nil {
		return nil
	}

	select {
	case <-v.attached:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
