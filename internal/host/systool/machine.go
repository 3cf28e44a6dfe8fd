package systool

import (
	"context"

	"github.com/brinemesh/brine/internal/host/process"
)

// Machine is where tools are found and run. Its methods are those of package process, which serves unless the context
// carries another.
type Machine interface {
	Which(tool string) (path string, found bool)
	LookupAccount(ctx context.Context, user string) (*process.Account, error)
	Run(ctx context.Context, command process.Command) (process.Result, error)
	RunSheltered(ctx context.Context, command process.Command) (process.Result, error)
	Start(command process.Command) (pid int, err error)
}

type machineKey struct{}

// WithMachine returns a context whose tools run on another Machine, such as a test's fake.
func WithMachine(ctx context.Context, machine Machine) context.Context {
	return context.WithValue(ctx, machineKey{}, machine)
}

func machineOf(ctx context.Context) Machine {
	if machine, ok := ctx.Value(machineKey{}).(Machine); ok {
		return machine
	}
	return localMachine{}
}

type localMachine struct{}

func (localMachine) Which(tool string) (string, bool) { return process.Which(tool) }

func (localMachine) LookupAccount(ctx context.Context, user string) (*process.Account, error) {
	return process.LookupAccount(ctx, user, "")
}

func (localMachine) Run(ctx context.Context, command process.Command) (process.Result, error) {
	return process.Run(ctx, command)
}

func (localMachine) RunSheltered(ctx context.Context, command process.Command) (process.Result, error) {
	return process.RunSheltered(ctx, command)
}

func (localMachine) Start(command process.Command) (int, error) { return process.Start(command) }
