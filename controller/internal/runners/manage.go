package runners

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

func (r *Runners) manageRunners() []function.Function {
	functions := []function.Function{
		{
			Name: "manage.status", Run: function.With(r.status), ReadOnly: true,
			Doc: "Ping agents, and return which are up and which are down.",
		},
		{Name: "manage.up", Run: function.With(r.up), ReadOnly: true, Doc: "Return the agents that answer a ping."},
		{Name: "manage.down", Run: function.With(r.down), Doc: "Return the agents that do not answer a ping."},
		{
			Name: "manage.versions", Run: function.Plain(r.versions), ReadOnly: true,
			Doc: "Compare the Salt version that each agent reports with the controller's.",
		},
	}

	for _, name := range []string{"list_state", "present", "joined", "allowed", "alived"} {
		functions = append(functions, function.Function{
			Name: "manage." + name, Run: function.With(r.present), ReadOnly: true,
			Doc: "Return the agents that are connected, without asking them.",
		})
	}
	for _, name := range []string{"list_not_state", "not_present", "reaped"} {
		functions = append(functions, function.Function{
			Name: "manage." + name, Run: function.With(r.absent), ReadOnly: true,
			Doc: "Return the agents that are not connected, without asking them.",
		})
	}
	return functions
}

type pingArgs struct {
	Tgt     value.Value `arg:"tgt=*" doc:"the agents to ping"`
	TgtType string      `arg:"tgt_type=glob" doc:"how tgt is read, such as list, grain or compound"`
	timeoutArgs
}

func (r *Runners) ping(c *function.Call, a pingArgs) (up, down []string, err error) {
	target, err := r.target(c, targetArgs{a.Tgt, a.TgtType})
	if err != nil {
		return nil, nil, err
	}
	results, err := r.askWith(c, target, jobs.Call{Function: "test.ping"}, a.timeoutArgs)
	if err != nil {
		return nil, nil, err
	}

	for _, result := range results {
		if result.Outcome == jobs.Returned {
			up = append(up, result.Agent)
		} else {
			down = append(down, result.Agent)
		}
	}
	return up, down, nil
}

type statusArgs struct {
	_ function.NoEffect `arg:"output=True" doc:"Salt does not read it either"`
	pingArgs
}

func (r *Runners) status(c *function.Call, a statusArgs) (value.Value, error) {
	up, down, err := r.ping(c, a.pingArgs)
	return value.NewDict().Set("up", value.StrList(up)).Set("down", value.StrList(down)), err
}

func (r *Runners) up(c *function.Call, a pingArgs) (value.Value, error) {
	up, _, err := r.ping(c, a)
	return value.StrList(up), err
}

type downArgs struct {
	RemoveKeys bool `arg:"removekeys=False" doc:"delete the keys of those agents"`
	pingArgs
}

func (r *Runners) down(c *function.Call, a downArgs) (value.Value, error) {
	_, down, err := r.ping(c, a.pingArgs)
	if err != nil || !a.RemoveKeys {
		return value.StrList(down), err
	}
	return value.StrList(down), r.deleteKeys(c, down)
}

// deleteKeys deletes the accepted keys of some agents, whose ids are sorted.
func (r *Runners) deleteKeys(c *function.Call, ids []string) error {
	keys, err := r.Keys.List(c.Ctx)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key admin.Key) bool {
		_, listed := slices.BinarySearch(ids, key.ID)
		return !listed || key.State != admin.Accepted
	})

	for batch := range slices.Chunk(keys, admin.MaxKeysPerChange) {
		change := admin.KeyChange{Keys: batch, To: admin.Deleted, User: value.Text(c.Job.Description.At("user"))}
		refusals, err := r.Keys.Change(c.Ctx, change)
		if i := slices.IndexFunc(refusals, func(refusal string) bool { return refusal != "" }); i >= 0 {
			return fmt.Errorf("the key of %s was not deleted: %s", batch[i].ID, refusals[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type subsetArgs struct {
	Subset []string `arg:"subset=None" doc:"consider only the agents with these ids"`
}

func (a subsetArgs) narrow(ids []string) []string {
	if a.Subset == nil {
		return ids
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(a.Subset, id) })
}

type presentArgs struct {
	subsetArgs
	ShowIP bool `arg:"show_ip=False" doc:"map each id to the address that the agent connects from"`
}

func (r *Runners) present(c *function.Call, a presentArgs) (value.Value, error) {
	if err := r.Fleet.Sync(c.Ctx); err != nil {
		return nil, err
	}

	up, _ := r.Fleet.UpAndDown()
	up = a.narrow(up)
	if !a.ShowIP {
		return value.StrList(up), nil
	}

	addresses := value.NewDict()
	for _, id := range up {
		addresses.Set(id, value.Str(r.Fleet.Record(id).Address))
	}
	return addresses, nil
}

type absentArgs struct {
	subsetArgs
	_ function.NoEffect `arg:"show_ip=False" doc:"an agent that is not connected has no address"`
}

func (r *Runners) absent(c *function.Call, a absentArgs) (value.Value, error) {
	if err := r.Fleet.Sync(c.Ctx); err != nil {
		return nil, err
	}

	_, down := r.Fleet.UpAndDown()
	return value.StrList(a.narrow(down)), nil
}

func (r *Runners) versions(c *function.Call) (value.Value, error) {
	results, err := r.ask(c, targeting.Target{Expr: "*"}, "test.version")
	report := value.NewDict()
	for _, result := range results {
		label, reported := "Up to date", value.Readable(result.Value)
		switch text := value.Text(reported); {
		case !result.Succeeded():
			label, reported = "Minion offline", value.False
		case text < version.Salt:
			label = "Minion requires update"
		case text > version.Salt:
			label = "Minion newer than master"
		}
		value.Merge(report, value.NewDict().Set(label, value.NewDict().Set(result.Agent, reported)), false)
	}

	return report.Set("Master", value.Str(version.Salt)), err
}
