package command

import (
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/lang/pattern"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func (p *program) eventsCommand() *cli.Command {
	return &cli.Command{
		Name: "events", Usage: "replay events, then follow them", ArgsUsage: "[TAG-PATTERN...]",
		Flags: []cli.Flag{
			textFlag("since", "first replay the last `TIME`, such as 10m"),
			switchFlag("no-follow", "stop at the last stored event; without --since, replay them all"),
			numberFlag("count n", "stop after `N` events"),
			switchFlag("pretty", "indent each event's data"),
		},
		Action: p.connected(func(c *cli.Context, conn *connection) error {
			since, err := duration(c, "since", 0)
			if err != nil {
				return err
			}

			options := jobs.EventOptions{Match: tagMatcher(c.Args().Slice()...), Stored: c.Bool("no-follow")}
			if since > 0 {
				options.Since = time.Now().Add(-since)
			} else if options.Stored && !c.IsSet("since") {
				options.Since = time.Unix(0, 0)
			}
			return printEvents(c, conn, options, c.Int("count"), c.Bool("pretty"))
		}),
	}
}

func tagMatcher(patterns ...string) func(string) bool {
	return func(tag string) bool {
		matches := func(wanted string) bool { return pattern.Match(wanted, tag) }
		return len(patterns) == 0 || slices.ContainsFunc(patterns, matches)
	}
}

// printEvents prints a tag, a tab and JSON for each event, as state.event does. A count above zero ends it.
func printEvents(c *cli.Context, conn *connection, options jobs.EventOptions, count int, pretty bool) error {
	style := value.JSONStyle{Multiline: pretty, Indent: 4, SortKeys: pretty, Strict: true}
	for event, err := range conn.jobs.Events(c.Context, options) {
		if c.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}

		data, err := value.EncodeJSON(value.Readable(event.Data), style)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(conn.to, "%s\t%s\n", output.Sanitize(event.Tag), data); err != nil {
			return err
		}

		count--
		if count == 0 {
			return nil
		}
	}

	return nil
}
