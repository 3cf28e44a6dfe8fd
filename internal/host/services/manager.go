// Package services starts, stops and enables a machine's services, through whichever Manager it has.
// It keeps no state, and is safe for concurrent use.
package services

import "context"

// Manager is an init system. Detect chooses the machine's.
type Manager interface {
	// String names it for people.
	String() string
	// Names lists its services, in order.
	Names(ctx context.Context) ([]string, error)
	// Available reports whether a service is installed.
	Available(ctx context.Context, name string) (bool, error)

	// Activity and Boot answer Stopped and Disabled for a service that is not available.
	Activity(ctx context.Context, name string) (Activity, error)
	Boot(ctx context.Context, name string) (Boot, error)

	SetBoot(ctx context.Context, name string, enabled bool) error
	// Control acts on a service. Without wait it only sets the action going, which must then
	// complete even if it ends this process.
	Control(ctx context.Context, name string, action Action, wait bool) error

	// RunsAgent reports whether stopping the service would stop the agent that this process is, or works for.
	RunsAgent(ctx context.Context, name string) (bool, error)
}

// Activity is whether a service runs.
type Activity int

// The activities.
const (
	Stopped Activity = iota
	Running
	// Unsettled is neither: on its way up or down, or crashed and not yet cleared away.
	Unsettled
)

// Boot is whether a service starts with the machine.
type Boot int

// The settings.
const (
	Disabled Boot = iota
	Enabled
	// Fixed counts as enabled, and cannot be changed.
	Fixed
)

// Action is something to do to a service. The values are the words of init scripts.
type Action string

// The actions.
const (
	Start       Action = "start"
	Stop        Action = "stop"
	Restart     Action = "restart"
	Reload      Action = "reload"
	ForceReload Action = "force-reload"
	// FullRestart is Stop and then Start, where Restart may be less than that.
	FullRestart Action = "full-restart"
)
