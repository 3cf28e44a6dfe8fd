package command

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func (p *program) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "run a runner on a controller (salt-run)", ArgsUsage: "RUNNER [ARGUMENT...]",
		Flags: slices.Concat([]cli.Flag{
			switchFlag("async", "print the job's id, and do not wait"),
			switchFlag("doc documentation d", "print the documentation of the runners named, or of all"),
			switchFlag("quiet", "print nothing"),
			textFlag("timeout t", "let a runner that asks agents wait `SECONDS` for them"),
			noParseFlag(), argsStdinFlag(),
		}, outputFlags()),
		Action: p.connected(p.runRunner),
	}
}

func (p *program) runRunner(c *cli.Context, conn *connection) error {
	if c.Bool("doc") || c.NArg() == 0 {
		return printRunnerDocs(c, conn)
	}

	call, err := parseCall(c, c.Args().First(), c.Args().Tail())
	if err != nil {
		return err
	}
	if call.Function == admin.EventRunner {
		return p.stateEvent(c, conn, call)
	}

	request := jobs.Request{Runner: true, Calls: []jobs.Call{call}, User: userName()}
	request.Timeout, err = duration(c, "timeout", 0)
	if err != nil {
		return err
	}

	id, err := conn.jobs.Submit(c.Context, request)
	refusal, refused := errors.AsType[*bus.Error](err)
	if refused && p.asSalt && strings.Contains(refusal.Message, "is not available") {
		// salt-run prints this as the runner's return, and succeeds.
		return conn.print(value.Str(refusal.Message), "", 0)
	}
	if err != nil {
		return err
	}
	if c.Bool("async") {
		_, err := fmt.Fprintf(p.Err, "Running in asynchronous mode. Its events are under salt/run/%s; "+
			"to see its result: brine jobs watch %[1]s\n", id)
		return err
	}

	if c.Bool("quiet") {
		conn.chosen = "quiet"
	}
	return p.watchRunner(c, conn, id)
}

func (p *program) watchRunner(c *cli.Context, conn *connection, id jobs.ID) error {
	steps, printed := &liveLines{to: io.Discard}, p.Out
	for update, err := range conn.jobs.Watch(c.Context, id, jobs.WatchOptions{}) {
		switch {
		case c.Err() != nil:
			return p.interrupted(id)
		case err != nil:
			return err
		case conn.chosen == "quiet" && update.Result == nil:
		case update.Job != nil && strings.HasPrefix(update.Job.Function(), "state."):
			// An orchestration's steps show beside its return, and not to Salt's scripts.
			if !p.asSalt && conn.forPeople() || isTerminal(p.Err) {
				steps.to = p.Err
			}
			printed = steps.to
		case update.Output != nil:
			fmt.Fprint(printed, output.Sanitize(update.Output.Text))
		case update.Progress != nil:
			steps.step(update.Progress)
		case update.Result != nil:
			return p.showRunnerResult(conn, *update.Result)
		}
	}

	return nil
}

func (p *program) showRunnerResult(conn *connection, result jobs.Result) error {
	if result.Outcome != jobs.Returned {
		return fmt.Errorf("the runner is %s: %s", result.Outcome, result.Reason)
	}

	returned, outputter := value.Readable(result.Value), result.Outputter
	fields, _ := returned.(*value.Dict)

	// A runner may wrap its data to name an outputter, and may give its own exit status.
	if name, ok := fields.At("outputter").(value.Str); ok && fields.Has("data") {
		outputter = string(name)
		if conn.forPeople() || !fields.Has("retcode") {
			returned = fields.At("data")
		}
	}
	if err := conn.print(returned, outputter, p.retcodeOf(result.Retcode)); err != nil {
		return err
	}
	if retcode, _ := fields.At("retcode").(value.Int); retcode != 0 {
		return exit{status: asStatus(int(retcode))}
	}

	if result.Retcode != 0 && !p.asSalt {
		return exit{status: exitFailed}
	}
	return nil
}

func printRunnerDocs(c *cli.Context, conn *connection) error {
	all, err := admin.OpListRunners.Call(c.Context, conn.control, struct{}{})
	if err != nil {
		return err
	}

	docs := value.NewDict()
	for name, doc := range all {
		if wanted := c.Args().First(); wanted == "" || name == wanted || strings.HasPrefix(name, wanted+".") {
			docs.Set(name, value.Str(doc))
		}
	}

	if docs.Len() == 0 {
		return fmt.Errorf("there is no runner %q", c.Args().First())
	}
	return printDocs(conn.printer, docs)
}

func (p *program) stateEvent(c *cli.Context, conn *connection, call jobs.Call) error {
	args, kwargs, err := function.DecodeArguments(call.Args, call.Kwargs)
	if err != nil {
		return err
	}
	a, err := function.Bind[saltutil.EventRunnerArgs](args, kwargs)
	if err != nil {
		return fmt.Errorf("%s: %w", call.Function, err)
	}

	if a.Quiet {
		conn.to = io.Discard
	}
	return printEvents(c, conn, jobs.EventOptions{Match: tagMatcher(a.Tagmatch)}, a.Count, a.Pretty)
}
