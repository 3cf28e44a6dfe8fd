package config

import (
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Discovery holds the keys of the discovery setting. A controller reads only Port and Mapping.
type Discovery struct {
	Port     int           `key:"port" default:"4520" as:"port"`
	Mapping  *value.Dict   `key:"mapping" default:"{}"`
	Match    string        `key:"match" default:"any" oneof:"any all"`
	Attempts int           `key:"attempts" default:"3" min:"1"`
	Pause    time.Duration `key:"pause" default:"5"`
}

// readDiscovery returns nil if the setting is off.
func (s *written) readDiscovery(setting value.Value) (*Discovery, error) {
	keys, isDict := setting.(*value.Dict)
	if setting == value.False {
		return nil, nil
	}
	if !isDict && setting != value.True {
		return nil, s.fault("discovery", "must be true, false or a mapping, but is %s", describe(setting))
	}

	var d Discovery
	if err := Decode("discovery", keys, &d); err != nil {
		return nil, s.fault("discovery", "cannot be used: %w", err)
	}
	if d.Port == 0 {
		return nil, s.fault("discovery", "needs a port other than 0")
	}
	return &d, nil
}
