package command

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func outputFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("out output", "print with `OUTPUTTER`: "+strings.Join(output.Names(), ", ")),
		numberFlag("out-indent output-indent", "indent by `N` spaces; below 0, json takes one line"),
		textFlag("out-file output-file", "print to `FILE`"),
		switchFlag("out-file-append output-file-append", "add to the file, and do not replace it"),
		switchFlag("no-color no-colour", "use no colour"),
		switchFlag("force-color force-colour", "use colour, even if not on a terminal"),
		textFlag("state-output state_output", "show states in `MODE`: full, terse, mixed, changes or filter"),
		textFlag("state-verbose state_verbose", "if `BOOL` is False, hide states that changed nothing"),
		switchFlag("output-diff", "show only the states that changed something"),
	}
}

// printer prints values as the output flags and settings say.
type printer struct {
	to io.Writer
	// chosen is the outputter that the user named, or empty.
	chosen  string
	options output.Options
	file    *os.File
}

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// newPrinter checks the flags and opens any file, so that a mistake there shows before a job runs.
func (p *program) newPrinter(c *cli.Context, settings *config.Common) (*printer, error) {
	pr := &printer{to: p.Out, chosen: cmp.Or(c.String("out"), settings.Output), options: output.FromSettings(settings)}
	if _, err := output.Lookup(pr.chosen); err != nil {
		return nil, exit{exitUsage, err}
	}
	if c.IsSet("out-indent") {
		pr.options.Indent = new(c.Int("out-indent"))
	}

	pr.options.StateOutput = cmp.Or(strings.ToLower(c.String("state-output")), pr.options.StateOutput)
	pr.options.StateOutputDiff = pr.options.StateOutputDiff || c.Bool("output-diff")
	if c.IsSet("state-verbose") {
		pr.options.StateVerbose = value.Truth(args.ParseValue(c.String("state-verbose")))
	}
	if path := cmp.Or(c.String("out-file"), settings.OutputFile); path != "" {
		mode := os.O_TRUNC
		if c.Bool("out-file-append") || settings.OutputFileAppend {
			mode = os.O_APPEND
		}

		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
		if err != nil {
			return nil, err
		}
		pr.file, pr.to = file, file
	}

	pr.options.Color = wantsColor(c, settings, pr.to)
	return pr, nil
}

// wantsColor lets the flags override the settings. Within each, no-color overrides force-color.
func wantsColor(c *cli.Context, settings *config.Common, to io.Writer) bool {
	switch {
	case c.Bool("no-color") || c.Bool("force-color"):
		return !c.Bool("no-color")
	case settings.NoColor || settings.ForceColor:
		return !settings.NoColor
	}
	return settings.Color && os.Getenv("NO_COLOR") == "" && isTerminal(to)
}

func (pr *printer) close() {
	if pr.file != nil {
		pr.file.Close()
	}
}

// forPeople reports whether the output is text to read, among which other lines may stand.
func (pr *printer) forPeople() bool {
	return pr.chosen == "" || pr.chosen == "nested" || pr.chosen == "highstate"
}

// print uses the chosen outputter, else the suggested one.
func (pr *printer) print(data value.Value, suggested string, retcode int) error {
	if suggested == "quiet" {
		suggested = "" // one agent must not hide what others returned
	}

	render, err := output.Lookup(cmp.Or(pr.chosen, suggested))
	if err != nil {
		render, _ = output.Lookup("") // an agent may suggest one that only it knows
	}

	options := pr.options
	options.Retcode = retcode
	text, err := render(data, options)
	if err == nil {
		_, err = io.WriteString(pr.to, text)
	}
	return err
}

// printAs prints a Go value as the outputter would print its JSON.
func printAs[T any](pr *printer, data T) error {
	encoded, err := jobs.ValueOf(data)
	if err != nil {
		return err
	}
	return pr.print(value.Readable(encoded), "", 0)
}

// table prints rows in columns. The first row is the heading.
func (pr *printer) table(rows [][]string) error {
	columns := tabwriter.NewWriter(pr.to, 0, 0, 2, ' ', 0)
	oneLine := strings.NewReplacer("\t", " ", "\n", " ")
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine.Replace(output.Sanitize(cell))
		}
		fmt.Fprintln(columns, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	return columns.Flush()
}
