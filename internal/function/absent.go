package function

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/schedule"
	"github.com/brinemesh/brine/targeting"
)

// NewEnv returns an Env of the given parts. Each that is left out gets a stand-in, which is empty where that is true of
// it, and otherwise fails and says what is missing.
func NewEnv(parts Env) *Env {
	env := &parts
	if env.Settings == nil {
		env.Settings = config.SettingsOf(value.NewDict())
	}
	if env.Functions == nil {
		env.Functions = NewRegistry()
	}
	if env.StateGate == nil {
		env.StateGate = func(string, bool) error { return nil }
	}
	if env.FireLocally == nil {
		env.FireLocally = func(context.Context, string, *value.Dict) error { return errNoReactor }
	}
	if env.Tops == nil {
		env.Tops = func(*Call) (*value.Dict, error) { return value.NewDict(), nil }
	}
	if env.Files == nil {
		env.Files = fileserver.NewClient(noFiles{}, "")
	}

	fill[Extensions](&env.Extensions, noExtensions{})
	fill[Grains](&env.Grains, noGrains{fixedGrains: fixedGrains{value.NewDict(), errNoGrains}})
	fill[Events](&env.Events, noEvents{})
	fill[Jobs](&env.Jobs, noJobs{})
	fill[Pillar](&env.Pillar, noPillar{empty: value.NewDict()})
	fill[Mine](&env.Mine, noMine{})
	fill[Schedule](&env.Schedule, noSchedule{})
	fill[Controller](&env.Controller, noController{})
	fill[Beacons](&env.Beacons, noBeacons{})
	fill[Returners](&env.Returners, noReturners{})
	return env
}

func fill[Part any](field *Part, standIn Part) {
	if any(*field) == nil {
		*field = standIn
	}
}

// Present reports whether a part of an Env is a real one. It is for code that has something better to do than fail.
func Present(part any) bool {
	_, isStandIn := part.(interface{ standsIn() })
	return part != nil && !isStandIn
}

type standIn struct{}

func (standIn) standsIn() {}

var (
	errNoReactor = errors.New("the event was not fired: event.fire works only in a job of the agent's daemon; " +
		"use event.send to reach the controllers")
	errNoGrains     = errors.New("there are no grains to change here")
	errNoFiles      = errors.New("no file server is available here")
	errNoMine       = errors.New("there is no mine here")
	errNoSchedule   = errors.New("there is no schedule here")
	errNoBeacons    = errors.New("there are no beacons here")
	errNoController = errors.New("it works only on a controller, as in `brine run state.orchestrate`")
)

// FixedGrains returns grains that cannot be changed. Each attempt fails with refusal.
func FixedGrains(grains *value.Dict, refusal error) Grains { return fixedGrains{grains, refusal} }

type fixedGrains struct {
	grains  *value.Dict
	refusal error
}

func (g fixedGrains) All() *value.Dict                                          { return g.grains }
func (g fixedGrains) Refresh(context.Context) error                             { return g.refusal }
func (g fixedGrains) EditStatic(context.Context, func(*value.Dict) error) error { return g.refusal }

type noGrains struct {
	standIn
	fixedGrains
}

type noFiles struct{}

func (noFiles) Manifest(context.Context, string) (*fileserver.Manifest, error) {
	return nil, errNoFiles
}

func (noFiles) Content(context.Context, string, int64, int) ([]byte, error) { return nil, errNoFiles }

type noExtensions struct{ standIn }

func (noExtensions) Reload() {}

func (noExtensions) Sync(*Call, SyncRequest) (Synced, error) {
	return nil, errors.New("custom code cannot be synced here")
}

func (noExtensions) RunPython(*Call, string, string, *value.Dict) (value.Value, error) {
	return nil, errors.New("no Python can run here")
}

type noEvents struct{ standIn }

func (noEvents) Send(context.Context, string, value.Value) error {
	return errors.New("the event was not sent: no controller is in use")
}

type noJobs struct{ standIn }

func (noJobs) Running() []*Job { return nil }

type noPillar struct {
	standIn
	empty *value.Dict
}

func (p noPillar) Current(context.Context) (*value.Dict, error) { return p.empty, nil }

func (noPillar) Compile(_ context.Context, options PillarOptions) (*value.Dict, error) {
	return value.Clone(options.Override.Copy()), nil
}

func (noPillar) Refresh(context.Context) error {
	return errors.New("there is no pillar to refresh here")
}

type noMine struct{ standIn }

func (noMine) Put(context.Context, map[string]MineEntry, bool) error { return errNoMine }
func (noMine) Delete(context.Context, string) error                  { return errNoMine }

func (noMine) Get(context.Context, targeting.Target, []string) (*value.Dict, error) {
	return nil, errNoMine
}

type noSchedule struct{ standIn }

func (noSchedule) Book(context.Context) (*schedule.Book, error)           { return nil, errNoSchedule }
func (noSchedule) Edit(context.Context, func(*schedule.Book) error) error { return errNoSchedule }
func (noSchedule) RunNow(context.Context, string) error                   { return errNoSchedule }
func (noSchedule) Reload(context.Context) error                           { return errNoSchedule }

func (noSchedule) Mark(context.Context, *schedule.Job) (schedule.Mark, error) {
	return schedule.Mark{}, errNoSchedule
}

type noController struct{ standIn }

func (noController) Run(*Call, string, ...Order) ([]Finished, error) { return nil, errNoController }
func (noController) Await(*Call, Wait) (bool, error)                 { return false, errNoController }

type noBeacons struct{ standIn }

func (noBeacons) Own() (*value.Dict, error)                           { return nil, errNoBeacons }
func (noBeacons) Edit(context.Context, func(*value.Dict) error) error { return errNoBeacons }
func (noBeacons) Check(*Call, string, value.Value) error              { return errNoBeacons }
func (noBeacons) Available(context.Context) []string                  { return nil }

type noReturners struct{ standIn }

func (noReturners) Pass(string, string, value.Value) error {
	return errors.New("there are no returners here")
}
