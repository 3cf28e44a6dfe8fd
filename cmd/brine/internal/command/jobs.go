package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func (p *program) jobsCommand() *cli.Command {
	return &cli.Command{
		Name: "jobs", Usage: "list, show, watch, pause and cancel jobs",
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the latest jobs",
			Flags: slices.Concat([]cli.Flag{
				numberFlag("limit n", fmt.Sprintf("list the latest `N` jobs, not %d", jobs.DefaultLimit)),
				textFlag("function", "only functions that match `GLOB`"),
				textFlag("target", "only targets that match `GLOB`"),
				textFlag("user", "only users that match `GLOB`"),
				switchFlag("unfinished", "only jobs that are running or paused"),
			}, outputFlags()),
			Action: p.connected(listJobs),
		}, {
			Name: "show", Usage: "show a job, with every target's outcome", ArgsUsage: "JID",
			Flags: outputFlags(), Action: p.onJob(showJob),
		}, {
			Name: "watch", Usage: "print a job's returns, and wait until every target has an outcome", ArgsUsage: "JID",
			Flags: slices.Concat(watchFlags(), outputFlags()), Action: p.onJob(p.watchJob),
		}, {
			Name: "cancel", Usage: "kill a job where it runs, and keep it from starting elsewhere", ArgsUsage: "JID",
			Action: p.intervene((*jobs.Client).Cancel,
				"Job %s is being cancelled. To see each outcome: brine jobs watch %[1]s\n"),
		}, {
			Name: "pause", Usage: "keep a batch from starting any more agents", ArgsUsage: "JID",
			Action: p.intervene((*jobs.Client).Pause, "Job %s is paused. The agents that are working on it go on. "+
				"To start the rest: brine jobs resume %[1]s\n"),
		}, {
			Name: "resume", Usage: "let a paused job go on", ArgsUsage: "JID",
			Action: p.intervene((*jobs.Client).Resume, "Job %s is not paused any more.\n"),
		}},
	}
}

func (p *program) onJob(action func(*cli.Context, *connection, jobs.ID) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		// Only the digits are checked: a stored id may have a suffix.
		const digits = 20
		id := jobs.ID(c.Args().First())
		if err := cmp.Or(wantArguments(c, 1, 1), id[:min(len(id), digits)].Check()); err != nil {
			return err
		}
		return p.connected(func(c *cli.Context, conn *connection) error { return action(c, conn, id) })(c)
	}
}

// intervene makes the action of cancel, pause or resume. done is the format of its last line, and takes the job's id.
func (p *program) intervene(
	ask func(*jobs.Client, context.Context, jobs.ID, string) error, done string,
) cli.ActionFunc {
	return p.onJob(func(c *cli.Context, conn *connection, id jobs.ID) error {
		err := ask(conn.jobs, c.Context, id, userName())
		if err == nil {
			_, err = fmt.Fprintf(p.Out, done, id)
		}
		return err
	})
}

func (p *program) watchJob(c *cli.Context, conn *connection, id jobs.ID) error {
	// An agent's own run is stored only once it has ended, and discarded returns cannot be watched again.
	if id.IsRun() || id.Check() != nil || conn.jobs.Discarded(c.Context, id) != nil {
		return judgeEndedJob(c, conn, id)
	}
	if job, err := conn.jobs.Job(c.Context, id); err == nil && job.Runner {
		return p.watchRunner(c, conn, id)
	}
	return p.watch(c, conn, id, jobs.WatchOptions{})
}

// judgeEndedJob shows a job, and fails unless it succeeded everywhere.
func judgeEndedJob(c *cli.Context, conn *connection, id jobs.ID) error {
	report, err := conn.jobs.Lookup(c.Context, id)
	if err != nil {
		return err
	}
	if err := printReport(c, conn, id, report); err != nil {
		return err
	}

	if slices.ContainsFunc(report.Results, func(r jobs.Result) bool { return !r.Succeeded() }) {
		return exit{status: exitFailed}
	}
	return nil
}

func listJobs(c *cli.Context, conn *connection) error {
	if err := wantArguments(c, 0, 0); err != nil {
		return err
	}

	summaries, err := conn.jobs.List(c.Context, jobs.Filter{
		Function: c.String("function"), Target: c.String("target"), User: c.String("user"),
		Unfinished: c.Bool("unfinished"), Limit: c.Int("limit"),
	})

	if err != nil {
		return err
	}
	if conn.chosen != "" {
		return printAs(conn.printer, append([]jobs.Summary{}, summaries...))
	}

	rows := [][]string{{"JID", "STARTED", "USER", "FUNCTION", "TARGET", "STATUS", "OUTCOMES"}}
	if slices.ContainsFunc(summaries, func(s jobs.Summary) bool { return s.StartedBy != "" }) {
		rows[0] = append(rows[0], "STARTED BY")
	}

	for _, s := range summaries {
		rows = append(rows, []string{
			string(s.ID), s.Created.Local().Format(timeLayout), s.User, s.Function, shorten(s.Target, 30),
			string(s.Status), describeCounts(s), s.StartedBy,
		})
	}
	return conn.table(rows)
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func describeCounts(summary jobs.Summary) string {
	if summary.Batch.Window > 0 {
		return describeBatch(summary.Batch)
	}

	var parts []string
	add := func(n int, outcome string) {
		if n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+outcome)
		}
	}

	counts := summary.Counts
	add(counts.Returned-counts.Failed, "ok")
	add(counts.Failed, "failed")
	add(counts.Undelivered, "undelivered")
	add(counts.Cancelled, "cancelled")
	add(counts.Lost, "lost")
	add(counts.Pending, "pending")
	return strings.Join(parts, ", ")
}

func showJob(c *cli.Context, conn *connection, id jobs.ID) error {
	report, err := conn.jobs.Lookup(c.Context, id)
	if err != nil {
		return err
	}
	return printReport(c, conn, id, report)
}

func printReport(c *cli.Context, conn *connection, id jobs.ID, report *jobs.Report) error {
	summary := report.Summary()
	if report.Pending() > 0 {
		// Only the list knows whether it is paused.
		filter := jobs.Filter{Unfinished: true, Function: summary.Function, Limit: 1 << 20}
		unfinished, _ := conn.jobs.List(c.Context, filter)
		if i := slices.IndexFunc(unfinished, func(s jobs.Summary) bool { return s.ID == id }); i >= 0 {
			summary.Status, summary.Owner = unfinished[i].Status, unfinished[i].Owner
		}
	}

	arguments, _ := value.Traverse(value.Readable(report.Job.Describe()), "arg", ":")
	if !conn.forPeople() {
		encoded, _ := value.EncodeCBOR(arguments)
		return printAs(conn.printer, struct {
			jobs.Summary
			Arguments jobs.Value    `json:"arguments"`
			Metadata  jobs.Value    `json:"metadata,omitempty"`
			Trees     []string      `json:"trees,omitempty"`
			Results   []jobs.Result `json:"results"`
		}{summary, encoded, report.Job.Metadata, report.Trees, report.Results})
	}

	printJobHeading(conn.to, id, report, summary, arguments)
	return printOutcomes(conn, report)
}

func printJobHeading(to io.Writer, id jobs.ID, report *jobs.Report, summary jobs.Summary, arguments value.Value) {
	status := string(summary.Status)
	if report.CancelledBy != "" {
		status += " (cancelled by " + report.CancelledBy + ")"
	} else if why := cmp.Or(summary.Batch.Paused, summary.Batch.Stopped); why != "" {
		status += " (" + why + ")"
	}

	field := func(label, text string) { fmt.Fprintf(to, "%-11s%s\n", label+":", output.Sanitize(text)) }
	field("Job", string(id))
	field("Function", summary.Function+" "+shorten(value.Repr(arguments), 200))
	field("Target", fmt.Sprintf("%s (%s)", summary.Target, summary.TargetType))
	field("User", summary.User)
	field("Started", summary.Created.Local().Format(timeLayout))
	field("Status", status+": "+describeCounts(summary))

	if summary.StartedBy != "" {
		field("By", summary.StartedBy)
	}
	if len(report.Trees) > 0 {
		field("Trees", "version "+strings.Join(report.Trees, ", then "))
	}
	if len(report.Job.Metadata) > 0 {
		field("Metadata", value.Repr(value.Readable(report.Job.Metadata)))
	}
	fmt.Fprintln(to)
}

func printOutcomes(conn *connection, report *jobs.Report) error {
	rows := [][]string{{"AGENT", "OUTCOME", "DETAIL"}}
	for i, result := range report.Results {
		rows = append(rows, []string{result.Agent, string(result.Outcome), outcomeDetail(report, i)})
	}
	if err := conn.table(rows); err != nil {
		return err
	}

	gap := "\n" // between the table and the first return
	for _, result := range report.Results {
		if result.Outcome != jobs.Returned {
			continue
		}
		fmt.Fprint(conn.to, gap)
		gap = ""

		returned := value.NewDict().Set(result.Agent, value.Readable(result.Value))
		if err := conn.print(returned, result.Outputter, result.Retcode); err != nil {
			return err
		}
	}
	return nil
}

// outcomeDetail explains the outcome of the report's i-th target.
func outcomeDetail(report *jobs.Report, i int) string {
	result := report.Results[i]
	_, holdsSlot := report.Slot(i)

	switch {
	case result.Outcome == jobs.Returned:
		detail := "retcode " + strconv.Itoa(result.Retcode)
		if result.Reason != "" {
			detail += "; it " + result.Reason
		}
		if result.Trees != "" && !slices.Contains(report.Trees, result.Trees) {
			detail += "; trees " + result.Trees // as behind a syndic, whose site has its own
		}
		return detail
	case result.Reason == jobs.ReasonRestarting:
		return result.Reason + " (" + result.Restart.What + ")"
	case report.Waits(i):
		return "waiting"
	case holdsSlot && result.Outcome == jobs.Lost:
		return result.Reason + "; it keeps its slot"
	case holdsSlot:
		return "running"
	}
	return result.Reason
}
