package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const noMatchLine = "No minions matched the target. No command was sent, no jid was assigned."

func (p *program) execCommand() *cli.Command {
	return &cli.Command{
		Name: "exec", Usage: "run a function on agents (salt)", ArgsUsage: "TARGET FUNCTION [ARGUMENT...]",
		Flags: slices.Concat([]cli.Flag{
			textFlag("timeout t", "wait `SECONDS` for an agent that is not working on the job"),
			switchFlag("async", "print the job's id, and do not wait"),
			numberFlag("subset", "run on `N` of the matching agents that are up, at random"),
			textFlag("queue-offline", "deliver to offline agents that connect within `TIME`, such as 2h"),
			switchFlag("follow", "print the output of commands as it comes"),
			textFlag("metadata", "keep `DATA` with the job"),
			switchFlag("preview-target", "print the agents that match, and run nothing"),
			switchFlag("doc documentation d", "print the documentation of the functions named, or of all"),
			textFlag("args-separator", "separate the arguments of a compound call with `TEXT`"),
			switchFlag("show-jid", "print the job's id first"),
			switchFlag("config-dump", "print the settings, and run nothing"),
			noParseFlag(), argsStdinFlag(),
		}, batchFlags(), watchFlags(), targetFlags(), returnerFlags(), executorFlags(), outputFlags()),
		Action: func(c *cli.Context) error {
			if c.Bool("config-dump") {
				return p.dumpSettings(c)
			}
			request, err := parseExec(c)
			if err != nil {
				return err
			}
			return p.connected(func(c *cli.Context, conn *connection) error { return p.exec(c, conn, request) })(c)
		},
	}
}

func (p *program) dumpSettings(c *cli.Context) error {
	settings, err := controllerSettings(c)
	if err != nil {
		return err
	}
	pr, err := p.newPrinter(c, &settings.Common)
	if err != nil {
		return err
	}
	defer pr.close()

	pr.chosen = cmp.Or(c.String("out"), "yaml")
	return pr.print(settings.Opts, "", 0)
}

func parseExec(c *cli.Context) (request jobs.Request, err error) {
	words := c.Args().Slice()
	switch {
	case c.Bool("doc") && len(words) == 0:
		words = []string{"*", "sys.doc"}
	case c.Bool("doc") && !slices.Contains(words, "sys.doc"):
		words = slices.Insert(words, 1, "sys.doc")
	case c.Bool("preview-target") && len(words) == 1:
		words = append(words, "test.ping")
	case len(words) < 2:
		return request, exit{exitIncomplete, errors.New("name a target and a function, such as: '*' test.ping")}
	}

	if c.IsSet("subset") && c.Int("subset") < 1 {
		return request, usageError("--subset must be 1 or more")
	}

	request = jobs.Request{User: userName(), Subset: c.Int("subset"), Follow: c.Bool("follow")}
	if err := cmp.Or(parseReturners(c, &request), parseExecutors(c, &request)); err != nil {
		return request, err
	}

	var errs [4]error
	request.Target, errs[0] = parseTarget(c, words[0])
	request.Calls, errs[1] = parseCalls(c, words[1], words[2:])
	request.Metadata, errs[2] = parseMetadata(c, "metadata")
	request.QueueFor, errs[3] = duration(c, "queue-offline", 0)
	return request, cmp.Or(errs[:]...)
}

func (p *program) exec(c *cli.Context, conn *connection, request jobs.Request) error {
	if c.Bool("preview-target") {
		return previewTarget(c, conn, request)
	}

	timeout, err := duration(c, "timeout", 0)
	if err != nil {
		return err
	}

	request.Timeout = cmp.Or(timeout, conn.settings.Timeout, time.Second)
	if len(request.Returners) == 0 {
		request.Returners = conn.settings.Returners
	}
	request.Batch, err = p.batchFor(c, conn, request)
	if err != nil {
		return err
	}

	id, err := p.submit(c, conn, request)
	ended, _ := errors.AsType[exit](err)
	if ended.status == exitNoTargets && p.asSalt && request.Batch != nil && !c.Bool("async") {
		fmt.Fprintln(p.batchNotes(c, conn), "No minions matched the target.") // Salt's batch says it again
	}
	if err != nil {
		return err
	}

	switch {
	case c.Bool("async"):
		if _, err := fmt.Fprintf(p.Out, "Executed command with job ID: %s\n", id); err != nil {
			return err
		}
		return p.checkReach(c, conn, id)
	case c.Bool("verbose"):
		heading := "Executing job with jid " + string(id)
		fmt.Fprintf(p.Out, "%s\n%s\n\n", heading, strings.Repeat("-", len(heading)))
	case c.Bool("show-jid") || conn.settings.ShowJID:
		fmt.Fprintf(p.Out, "jid: %s\n", id)
	}

	return p.watch(c, conn, id, jobs.WatchOptions{Timeout: request.Timeout, Grace: conn.settings.GatherJobTimeout})
}

func previewTarget(c *cli.Context, conn *connection, request jobs.Request) error {
	ids, err := conn.jobs.Resolve(c.Context, request.Target)
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return exit{exitNoTargets, jobs.ErrNoTargets}
	}
	return conn.print(value.StrList(ids), "", 0)
}

// checkReach fails if an asynchronous job has left out an agent that its target may mean. No return would show that.
func (p *program) checkReach(c *cli.Context, conn *connection, id jobs.ID) error {
	job, err := conn.jobs.Job(c.Context, id)
	if err != nil {
		return fmt.Errorf("job %s has started, but its targets cannot be read: %w", id, err)
	}
	if len(job.Undecided) > 0 {
		return fmt.Errorf("job %s has started, but not on %s: %s", id, strings.Join(job.Undecided, " or "),
			jobs.ReasonUndecided)
	}
	if len(job.Unknown) > 0 && !p.asSalt {
		return fmt.Errorf("job %s has started, but no accepted agent has the id %s", id,
			strings.Join(job.Unknown, " or "))
	}
	return nil
}

func (p *program) submit(c *cli.Context, conn *connection, request jobs.Request) (jobs.ID, error) {
	id, err := conn.jobs.Submit(c.Context, request)
	if errors.Is(err, jobs.ErrNoTargets) {
		fmt.Fprintln(p.Out, noMatchLine)
		return "", exit{status: exitNoTargets}
	}
	return id, err
}
