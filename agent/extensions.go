package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/agent/internal/beacon"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/returner"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

func (in *instance) newExtensions() *extension.Set {
	whileLoading := func() *function.Env {
		env := *in.env
		if in.pillar != nil {
			env.Pillar = loadingPillar{in.pillar}
		}
		return &env
	}
	return extension.New(extension.Options{Settings: &in.settings.Common, Env: whileLoading})
}

// loadingPillar does not wait for a first pillar that is under way, which may be waiting for the code that asks.
type loadingPillar struct{ *pillar.Store }

func (p loadingPillar) Current(ctx context.Context) (*value.Dict, error) {
	if p.Held() == nil && p.Refreshing() {
		return value.NewDict(), nil
	}
	return p.Store.Current(ctx)
}

func (in *instance) customReturner(name string) (returner.Func, error) {
	if slices.Contains(in.settings.DisableReturners, name) {
		return nil, errors.New("the setting disable_returners rules it out")
	}
	return in.extensions.Returner(name)
}

func (in *instance) customBeacon(_ context.Context, name string) beacon.Opener {
	if !in.extensions.HasBeacon(name) {
		return nil
	}
	return func(c *function.Call, config []value.Value) (beacon.Watcher, error) {
		return in.extensions.OpenBeacon(c, name, config)
	}
}

// askForMasters serves master_type: func. It replaces the function's name in the settings with what it returns.
func (in *instance) askForMasters() error {
	if len(in.settings.Masters) != 1 {
		return errors.New("with master_type: func, master must name one function")
	}
	name := in.settings.Masters[0]
	answer, err := in.askAtStart(name, nil)
	if err != nil {
		return fmt.Errorf("master_type is func, and %s failed: %w", name, err)
	}

	addresses := value.Items(answer)
	var masters []string
	for _, item := range addresses {
		if address, _ := item.(value.Str); address != "" {
			masters = append(masters, string(address))
		}
	}
	if len(masters) == 0 || len(masters) < len(addresses) {
		const format = "master_type is func, so %s must return an address or a list of them, and it returned %.80s"
		return fmt.Errorf(format, name, value.Repr(answer))
	}
	in.settings.Masters = masters
	in.setOpt("master", answer)
	return nil
}

func (d *service) runEngines(ctx context.Context) {
	d.extensions.RunEngines(ctx, d.log, func(context.Context) (*function.Env, error) { return d.env, nil })
}
