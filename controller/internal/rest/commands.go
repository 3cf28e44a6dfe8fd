package rest

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// A client reads a command, and returns what runs it. Most commands have one answer.
type (
	client func(s *server, command *value.Dict) (action, error)
	action func(context.Context, *session) ([]value.Value, error)
)

func clients() map[string]client {
	return map[string]client{
		"local": local, "local_async": localAsync, "local_batch": localBatch, "local_subset": localSubset,
		"runner": runner, "runner_async": startOnController(false), "wheel": wheel, "wheel_async": startOnController(true),
	}
}

func clientNames() []string { return slices.Sorted(maps.Keys(clients())) }

func (s *server) prepare(command *value.Dict) (action, error) {
	name := textAt(command, "client")
	prepare := clients()[name]
	switch {
	case prepare == nil:
		return nil, badRequest("brine has no client %.40q; it has %v", name, clientNames())
	case !slices.Contains(s.settings.EnabledClients, name) || slices.Contains(s.settings.DisabledClients, name):
		return nil, badRequest("the client %s is disabled: see netapi_enable_clients", name)
	}

	// What is left may be stored with a job, where a password must not go.
	command = command.Copy()
	for _, key := range []value.Str{"client", "token", "token_expire", "eauth", "username", "password"} {
		command.Delete(key)
	}
	return prepare(s, command)
}

// run reads every command before it runs the first, each for its user.
func (x *exchange) run(commands []*value.Dict, userOf func(i int) *session) (*value.List, error) {
	actions := make([]action, len(commands))
	for i, command := range commands {
		var err error
		actions[i], err = x.prepare(command)
		if err != nil {
			return nil, err
		}
	}

	answers := value.NewList()
	for i, act := range actions {
		some, err := act(x.ctx, userOf(i))
		if err != nil && i > 0 {
			return nil, fail(statusOf(err), "command %d failed, and those before it have run: %v", i+1, err)
		}
		if err != nil {
			return nil, err
		}
		answers.Append(some...)
	}
	return answers, nil
}

func (x *exchange) runOwn(commands ...*value.Dict) (*value.List, error) {
	return x.run(commands, func(int) *session { return x.user })
}

func (x *exchange) runAsUser() (value.Value, error) {
	commands, err := x.readCommands()
	if err != nil {
		return nil, err
	}
	answers, err := x.runOwn(commands...)
	return returned(answers), err
}

// runWithCredentials takes a token or a password in each command. The session of a password ends with the request.
func (x *exchange) runWithCredentials() (value.Value, error) {
	commands, err := x.readCommands()
	if err != nil {
		return nil, err
	}

	users, opened := make([]*session, len(commands)), map[bus.Login]*session{}
	defer func() {
		for _, user := range opened {
			user.closeQuietly(x.ctx)
		}
	}()

	for i, command := range commands {
		switch login := loginIn(command); {
		case command.Has("token"):
			users[i], err = x.authenticate(bus.Login{Token: textAt(command, "token")})
		case opened[login] != nil:
			users[i] = opened[login]
		default:
			users[i], err = x.open(command)
			if err == nil {
				opened[login] = users[i]
			}
		}

		if err != nil {
			return nil, err
		}
	}

	answers, err := x.run(commands, func(i int) *session { return users[i] })
	return returned(answers), err
}

func newCommand(client, function string) *value.Dict {
	return value.NewDict().Set("client", value.Str(client)).Set("fun", value.Str(function))
}

func (x *exchange) minions() (value.Value, error) {
	command := newCommand("local", "grains.items").Set("tgt", value.Str("*"))
	if x.rest != "" {
		command.Set("tgt", value.Str(x.rest))
	}
	answers, err := x.runOwn(command)
	return returned(answers), err
}

func (x *exchange) startJobs() (value.Value, error) {
	commands, err := x.readCommands()
	if err != nil {
		return nil, err
	}

	for _, command := range commands {
		command.Set("client", value.Str("local_async"))
	}

	answers, err := x.runOwn(commands...)
	if err != nil {
		return nil, err
	}

	links := value.NewList()
	for _, answer := range answers.Items {
		if started, _ := answer.(*value.Dict); started.Has("jid") {
			links.Append(value.NewDict().Set("href", value.Str(x.prefix()+"/jobs/"+textAt(started, "jid"))))
		}
	}

	x.send(http.StatusAccepted, returned(answers).Set("_links", value.NewDict().Set("jobs", links)))
	return nil, nil
}

func (x *exchange) jobs() (value.Value, error) {
	if x.rest == "" {
		answers, err := x.runOwn(newCommand("runner", "jobs.list_jobs"))
		return returned(answers), err
	}

	answers, err := x.runOwn(newCommand("runner", "jobs.list_job").Set("jid", value.Str(x.rest)))
	if err != nil {
		return nil, err
	}

	results, _ := value.Traverse(answers.Items[0], "Result", ":")
	byAgent, ok := results.(*value.Dict)
	if !ok {
		return nil, fail(http.StatusInternalServerError, "%s", value.Text(answers.Items[0]))
	}

	returns := value.NewDict()
	for agent, result := range byAgent.All() {
		fields, _ := result.(*value.Dict)
		returns.Set(value.Text(agent), fields.At("return"))
	}
	return value.NewDict().Set("info", answers).Set("return", value.NewList(returns)), nil
}

func (x *exchange) keys() (value.Value, error) {
	command := newCommand("wheel", "key.list_all")
	if x.rest != "" {
		command = newCommand("wheel", "key.finger").Set("match", value.Str(x.rest))
	}

	answers, err := x.runOwn(command)
	if err != nil {
		return nil, err
	}

	keys, _ := value.Traverse(answers.Items[0], "data:return", ":")
	return returned(keys), nil
}

func (*exchange) generateKeys() (value.Value, error) {
	return nil, fail(http.StatusNotImplemented, "POST /keys is not supported: an agent makes its own key, "+
		"which never leaves it; `brine token create` admits one in advance")
}
