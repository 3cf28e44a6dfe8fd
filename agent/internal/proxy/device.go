// Package proxy reaches a device that cannot run an agent, through a driver.
//
// A Device is safe for concurrent use, and shares nothing with another. It
// opens its driver on first use, and again whenever its settings have changed.
package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// driver is comparable, and safe for concurrent use. It connects when a call needs it to.
type driver interface {
	Functions() ([]string, error)
	Call(c *function.Call, name string, args []value.Value, kwargs *value.Dict) (value.Value, error)
	// KeepAlive drops a connection that has died.
	KeepAlive(c *function.Call) error
	Close()
}

// ErrNoDriver reports a proxytype that a sync may bring.
var ErrNoDriver = errors.New("there is no driver")

// Options configure a Device.
type Options struct {
	// Configured, if not nil, stands in for the proxy pillar.
	Configured *value.Dict
	// Pillar returns the pillar in memory, or nil, without waiting.
	Pillar     func() *value.Dict
	Extensions *extension.Set
	// Host holds the functions that a site's driver may call. They act on the proxy's own machine.
	Host *function.Registry
}

// Device implements function.Device.
type Device struct {
	Options

	mu sync.Mutex
	// driver was opened with settings, or is nil.
	driver   driver
	settings *value.Dict
}

// Settings implements function.Device.
func (d *Device) Settings() *value.Dict {
	pillar := d.Pillar()
	given, _ := pillar.At("proxy").(*value.Dict)
	if given == nil && function.CheckPillar(pillar) != nil { // a broken pillar does not cut off a device that works
		d.mu.Lock()
		given = d.settings
		d.mu.Unlock()
	}
	return cmp.Or(d.Configured, given)
}

func (d *Device) current() (driver, error) {
	settings := d.Settings()
	if settings == nil {
		missing := errors.New("neither the pillar nor the settings have a map named proxy")
		return nil, cmp.Or(function.CheckPillar(d.Pillar()), missing)
	}
	d.mu.Lock()
	held, same := d.driver, d.driver != nil && value.Equal(d.settings, settings)
	d.mu.Unlock()
	if same {
		return held, nil
	}
	// Loading a site's driver may ask for the settings, so no lock is held.
	opened, err := d.open(settings)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.driver == held {
		if held != nil {
			go held.Close() // it may wait for a call
		}
		d.driver, d.settings = opened, settings
	}
	return d.driver, nil
}

var builtInDrivers = map[value.Str]func(settings *value.Dict) (driver, error){
	"ssh": openSSH, "http": openHTTP, "dummy": openDummy, "deltaproxy": openControl,
}

func (d *Device) open(settings *value.Dict) (driver, error) {
	kind, _ := settings.At("proxytype").(value.Str)
	if kind == "" {
		return nil, errors.New("proxy: proxytype must name a driver")
	}

	builtIn := builtInDrivers[kind]
	custom, err := d.Extensions.OpenDriver(string(kind), builtIn != nil, settings, d.Host)
	switch {
	case custom != nil:
		return custom, nil
	case builtIn == nil && err != nil:
		return nil, fmt.Errorf("%w '%s': %w", ErrNoDriver, kind, err)
	case builtIn == nil:
		const format = "%w '%s': ssh, http, dummy and deltaproxy are built in, and no synced extension has %[2]s.init"
		return nil, fmt.Errorf(format, ErrNoDriver, kind)
	}
	own := settings.Copy()
	own.Delete(value.Str("proxytype"))
	return builtIn(own)
}

// Functions implements function.Device.
func (d *Device) Functions(*function.Call) ([]string, error) {
	opened, err := d.current()
	if err != nil {
		return nil, err
	}
	return opened.Functions()
}

// Call implements function.Device.
func (d *Device) Call(c *function.Call, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	opened, err := d.current()
	if err != nil {
		return nil, err
	}
	names, err := opened.Functions()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, name) && name != extension.ObjectFunction {
		return nil, fmt.Errorf("the driver has no function '%s'; it has %s", name, strings.Join(names, ", "))
	}
	return opened.Call(c, name, args, kwargs)
}

// Run implements function.Device.
func (d *Device) Run(c *function.Call, command function.DeviceCommand) (process.Result, error) {
	opened, err := d.current()
	if err != nil {
		return process.Result{}, err
	}
	if shell, ok := opened.(*sshDriver); ok {
		return shell.run(c.Ctx, command)
	}

	const format = "the driver '%s' has no command line, and a proxy agent runs no command on its own host"
	return process.Result{}, fmt.Errorf(format, value.Text(d.Settings().At("proxytype")))
}

// KeepAlive opens the driver if need be, and has it check its connection.
func (d *Device) KeepAlive(c *function.Call) error {
	opened, err := d.current()
	if err != nil {
		return err
	}
	return opened.KeepAlive(c)
}

// Grains returns what the device says of itself, which is nothing if its driver has no such function.
func (d *Device) Grains(c *function.Call) (*value.Dict, error) {
	names, err := d.Functions(c)
	for _, name := range []string{"grains_refresh", "grains"} {
		if slices.Contains(names, name) {
			answer, err := d.Call(c, name, nil, nil)
			grains, ok := answer.(*value.Dict)
			if err == nil && !ok && value.Truth(answer) {
				err = fmt.Errorf("the driver's %s must return a dictionary, and returned a %s", name, answer.TypeName())
			}
			return grains.Copy(), err
		}
	}
	return value.NewDict(), err
}

// Delegates returns the ids that a control proxy runs beside itself. known is false while its settings cannot be used.
func (d *Device) Delegates() (ids []string, known bool) {
	opened, err := d.current()
	if control, ok := opened.(*controlDriver); ok {
		ids = control.ids
	}
	return ids, err == nil
}

// Close ends the driver's connection.
func (d *Device) Close() {
	d.mu.Lock()
	opened := d.driver
	d.driver = nil
	d.mu.Unlock()
	if opened != nil {
		opened.Close()
	}
}
