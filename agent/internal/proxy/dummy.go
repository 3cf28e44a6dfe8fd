package proxy

import (
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// connectionless is a driver with nothing to keep or close.
type connectionless struct{}

func (connectionless) KeepAlive(*function.Call) error { return nil }
func (connectionless) Close()                         {}

// dummyDriver stands for no device. It has the grains of Salt's dummy.
type dummyDriver struct{ connectionless }

func openDummy(*value.Dict) (driver, error) { return dummyDriver{}, nil }

func (dummyDriver) Functions() ([]string, error) { return []string{"grains", "ping"}, nil }

func (dummyDriver) Call(_ *function.Call, name string, _ []value.Value, _ *value.Dict) (value.Value, error) {
	if name == "ping" {
		return value.True, nil
	}
	return value.NewDict().
		Set("dummy_grain_1", value.Str("one")).
		Set("dummy_grain_2", value.Str("two")).
		Set("dummy_grain_3", value.Str("three")), nil
}

// controlDriver is that of a deltaproxy's control proxy, which only lists others.
type controlDriver struct {
	dummyDriver
	ids []string
}

func openControl(keys *value.Dict) (driver, error) {
	var settings struct {
		IDs []string `key:"ids" default:"[]"`
		// Agents always start side by side.
		Parallel bool `key:"parallel_startup"`
	}
	err := config.Decode("proxy", keys, &settings)
	return &controlDriver{ids: settings.IDs}, err
}

func (controlDriver) Functions() ([]string, error) { return []string{"ping"}, nil }
