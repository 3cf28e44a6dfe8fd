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

func (m *Mesh) manageRunners() []function.Function {
	const ping, presence = "tgt='*', tgt_type:str='glob', timeout:float=None, gather_job_timeout:float=None", "subset:list=None, show_ip:bool=False"
	functions := []function.Function{
		{Name: "manage.status", Params: "~output=True(Salt does not read it either), " + ping, ReadOnly: true, OldRun: m.status, Doc: "Ping agents, and return which are up and which are down."},
		{Name: "manage.up", Params: ping, ReadOnly: true, OldRun: m.up, Doc: "Return the agents that answer a ping."},
		{Name: "manage.down", Params: "removekeys:bool=False, " + ping, OldRun: m.down, Doc: "Return the agents that do not answer a ping, and with removekeys delete their keys."},
		{Name: "manage.versions", ReadOnly: true, OldRun: m.versions, Doc: "Compare the Salt version that each agent reports with the controller's."},
	}
	for _, name := range []string{"list_state", "present", "joined", "allowed", "alived"} {
		functions = append(functions, function.Function{
			Name: "manage." + name, Params: presence, ReadOnly: true, OldRun: m.census(true), Doc: "Return the agents that are connected, without asking them.",
		})
	}
	for _, name := range []string{"list_not_state", "not_present", "reaped"} {
		functions = append(functions, function.Function{
			Name: "manage." + name, Params: presence, ReadOnly: true, OldRun: m.census(false), Doc: "Return the agents that are not connected, without asking them.",
		})
	}
	return functions
}

func (m *Mesh) ping(c *function.Call) (up, down []string, err error) {
	target, err := m.target(c)
	if err != nil {
		return nil, nil, err
	}
	results, err := m.ask(c, target, "test.ping")
	for _, result := range results {
		if result.Outcome == jobs.Returned {
			up = append(up, result.Agent)
		} else {
			down = append(down, result.Agent)
		}
	}
	return up, down, err
}

func (m *Mesh) status(c *function.Call) (value.Value, error) {
	up, down, err := m.ping(c)
	return value.NewDict().Set("up", value.StrList(up)).Set("down", value.StrList(down)), err
}

func (m *Mesh) up(c *function.Call) (value.Value, error) {
	up, _, err := m.ping(c)
	return value.StrList(up), err
}

func (m *Mesh) down(c *function.Call) (value.Value, error) {
	_, down, err := m.ping(c)
	if err != nil || !c.Bool("removekeys") {
		return value.StrList(down), err
	}
	keys, err := m.Keys.List(c.Ctx)
	keys = slices.DeleteFunc(keys, func(key admin.Key) bool {
		_, isDown := slices.BinarySearch(down, key.ID)
		return !isDown || key.State != admin.Accepted
	})
	for batch := range slices.Chunk(keys, admin.MaxKeysPerChange) {
		if err != nil {
			break
		}

		var refusals []string
		change := admin.KeyChange{Keys: batch, To: admin.Deleted, User: value.Text(c.Job.Description.At("user"))}
		refusals, err = m.Keys.Change(c.Ctx, change)
		if i := slices.IndexFunc(refusals, func(refusal string) bool { return refusal != "" }); i >= 0 {
			err = fmt.Errorf("the key of %s was not deleted: %s", batch[i].ID, refusals[i])
		}
	}
	return value.StrList(down), err
}

func (m *Mesh) census(wantUp bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if err := m.Fleet.Sync(c.Ctx); err != nil {
			return nil, err
		}
		ids, down := m.Fleet.Census()
		if !wantUp {
			ids = down
		}
		if subset := c.Strings("subset"); subset != nil {
			ids = slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(subset, id) })
		}
		if !wantUp || !c.Bool("show_ip") {
			return value.StrList(ids), nil
		}
		addresses := value.NewDict()
		for _, id := range ids {
			addresses.Set(id, value.Str(m.Fleet.Record(id).Address))
		}
		return addresses, nil
	}
}

func (m *Mesh) versions(c *function.Call) (value.Value, error) {
	results, err := m.ask(c, targeting.Target{Expr: "*"}, "test.version")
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
