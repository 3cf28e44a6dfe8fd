package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// ObjectFunction is how Python code reaches an object, such as a connection, that lives in its driver's process.
const ObjectFunction = "_object"

// Driver is a site's own driver for one device. It has a process of its own,
// which holds the connection and takes one call at a time. Each new process is sent init first.
type Driver struct {
	set      *Set
	name     string
	builtIn  bool
	settings *value.Dict
	host     *function.Registry

	// turn is held during a call, and guards what follows.
	turn    chan struct{}
	session session
	// ready is the subprocess that has answered init.
	ready  *subprocess
	closed bool
}

// OpenDriver returns nil if the site has no such driver, with an error if it
// knows why. It starts no process. The driver's code may call the functions in host.
func (s *Set) OpenDriver(name string, builtIn bool, settings *value.Dict, host *function.Registry) (*Driver, error) {
	if f, err := s.find(kindProxy, name+".init", builtIn); f == nil {
		return nil, err
	}
	d := &Driver{set: s, name: name, builtIn: builtIn, settings: settings, host: host, turn: make(chan struct{}, 1)}
	return d, nil
}

// Functions returns the names of the driver's functions.
func (d *Driver) Functions() (names []string, err error) {
	first, err := d.set.find(kindProxy, d.name+".init", d.builtIn)
	if first == nil {
		return nil, cmp.Or(err, fmt.Errorf("the file of the driver '%s' is gone", d.name))
	}

	for _, f := range first.file.loaded.Load().functions {
		if name, ok := strings.CutPrefix(f.name, d.name+"."); ok && f.kind == kindProxy && name != ObjectFunction {
			names = append(names, name)
		}
	}
	return names, nil
}

// Call runs one of them.
func (d *Driver) Call(c *function.Call, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-c.Ctx.Done():
		return nil, context.Cause(c.Ctx)
	}

	if err := d.connectLocked(c); err != nil {
		return nil, err
	}
	return d.callLocked(c, name, args, kwargs)
}

// KeepAlive connects again if the driver's alive says no. A driver that is busy is left alone.
func (d *Driver) KeepAlive(c *function.Call) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	default:
		return nil
	}

	if d.connectedLocked() && d.has("alive") {
		if alive, err := d.manageLocked(c, "alive"); err != nil || !value.Truth(alive) {
			d.disconnectLocked(c)
		}
	}
	return d.connectLocked(c)
}

// Close calls shutdown, and ends the process.
func (d *Driver) Close() {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	d.closed = true
	d.disconnectLocked(&function.Call{Ctx: context.Background(), Env: d.set.Env(), Job: &function.Job{}})
}

func (d *Driver) has(name string) bool {
	f, _ := d.set.find(kindProxy, d.name+"."+name, true)
	return f != nil
}

func (d *Driver) connectedLocked() bool {
	return d.ready != nil && d.session.subprocess == d.ready && d.ready.healthy()
}

func (d *Driver) connectLocked(c *function.Call) error {
	switch {
	case d.closed:
		return errors.New("the driver has been closed")
	case d.connectedLocked() && d.ready.generation == d.set.pool.current():
		return nil
	}

	d.disconnectLocked(c)
	answer, err := d.manageLocked(c, "init")
	if err == nil && answer == value.False {
		err = errors.New("it returned False")
	}
	if err != nil {
		d.session.close()
		return fmt.Errorf("%s.init failed: %w", d.name, err)
	}

	d.ready = d.session.subprocess
	return nil
}

func (d *Driver) disconnectLocked(c *function.Call) {
	if d.connectedLocked() && d.has("shutdown") {
		d.ready.generation = d.set.pool.current() // the old code has the connection to close
		if _, err := d.manageLocked(c, "shutdown"); err != nil {
			c.Env.Log.Warn().Err(err).Str("driver", d.name).Msg("the driver's shutdown failed")
		}
	}
	d.ready = nil
	d.session.close()
}

// manageLocked calls a function that takes the settings, within extension_timeout.
func (d *Driver) manageLocked(c *function.Call, name string) (value.Value, error) {
	c, cancel := d.set.withDeadline(c)
	defer cancel()
	return d.callLocked(c, name, []value.Value{c.Env.Settings.Opts.Copy().Set("proxy", d.settings)}, nil)
}

func (d *Driver) callLocked(
	c *function.Call, name string, args []value.Value, kwargs *value.Dict,
) (value.Value, error) {
	f, err := d.set.find(kindProxy, d.name+"."+name, true)
	if f == nil {
		return nil, cmp.Or(err, fmt.Errorf("the driver has no function '%s'", name))
	}
	// A driver works on the proxy's host, and would wait for itself if it called the device.
	own := c.Derive(function.Overlay{Opts: value.NewDict().Set("proxy", d.settings)})
	own.Env.Device, own.Env.Functions = nil, d.host.With(d.set.Functions())

	x := &exchange{set: d.set, call: own, file: f.file, session: &d.session}
	return x.run(f.message().Set("args", value.NewList(args...)).Set("kwargs", kwargs.Copy()))
}

// serveDevice answers the questions of a proxy agent's other extensions.
func (x *exchange) serveDevice(q *value.Dict) (value.Value, error) {
	device := x.call.Env.Device
	switch {
	case device == nil:
		return nil, errors.New("there is no device to call here")
	case q.Has("name"):
		return device.Call(x.call, text(q, "name"), items(q, "args"), dict(q, "kwargs"))
	}

	names, err := device.Functions(x.call)
	return value.StrList(names), err
}
