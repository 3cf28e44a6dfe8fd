package function

import (
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Device is what a proxy agent stands in for. It is safe for concurrent use.
type Device interface {
	// Settings returns the proxy map in use, or nil if there is none yet. Do not change it.
	Settings() *value.Dict
	// Functions returns the names of the driver's functions, such as "ping".
	Functions(c *Call) ([]string, error)
	// Call runs one of them.
	Call(c *Call, name string, args []value.Value, kwargs *value.Dict) (value.Value, error)
	// Run is process.Run on the device, whose own environment Env adds to.
	// It fails if the driver has no command line.
	Run(c *Call, command DeviceCommand) (process.Result, error)
}

// DeviceCommand is a command without an Account.
type DeviceCommand struct {
	process.Command
	// PathPrefix goes before the device's PATH.
	PathPrefix string
}
