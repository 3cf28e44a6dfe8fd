package command

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/check"
	"github.com/brinemesh/brine/internal/daemon/config"
)

func (p *program) checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "list what brine would not run in the settings, state tree and pillar; change nothing",
		Flags: append([]cli.Flag{
			textFlag("file-root", "check the state tree in `DIR`, and not file_roots"),
			textFlag("pillar-root", "check the pillar in `DIR`, and not pillar_roots"),
		}, outputFlags()...),
		Action: p.check,
	}
}

func (p *program) check(c *cli.Context) error {
	if c.NArg() > 0 {
		return usageError("check takes no arguments; " +
			"name a tree with --file-root or --pillar-root, or the settings with -c")
	}

	for _, flag := range []string{"config-dir", "file-root", "pillar-root"} {
		if info, err := os.Stat(c.String(flag)); c.IsSet(flag) && (err != nil || !info.IsDir()) {
			return usageError("--%s: %s is not a folder", flag, c.String(flag))
		}
	}

	// The settings are under check, so they have no say in how the report looks.
	pr, err := p.newPrinter(c, &config.Common{})
	if err != nil {
		return err
	}
	defer pr.close()

	given := p.agentConfig(c)
	report, err := check.Run(c.Context, config.Source{Dir: given.Dir, Overrides: given.Settings})
	if err != nil {
		return err
	}

	if pr.chosen != "" {
		err = printAs(pr, report)
	} else {
		err = printCheck(pr, report)
	}
	if err == nil && report.Errors > 0 {
		return exit{status: exitFailed}
	}
	return err
}

func printCheck(pr *printer, report *check.Report) error {
	// Paths below the working folder are shown relative to it, unless it is the root.
	here, _ := os.Getwd()
	atRoot := filepath.Dir(here) == here
	for _, finding := range report.Findings {
		if within, err := filepath.Rel(here, finding.File); err == nil && filepath.IsLocal(within) && !atRoot {
			finding.File = within
		}
		fmt.Fprintln(pr.to, output.Sanitize(finding.String()))
	}

	if len(report.Missing) > 0 {
		rows := [][]string{{"MISSING FUNCTION", "KIND", "USES"}}
		for _, missing := range report.Missing {
			rows = append(rows, []string{missing.Name, missing.Kind, strconv.Itoa(missing.Uses)})
		}

		fmt.Fprintln(pr.to)
		if err := pr.table(rows); err != nil {
			return err
		}
		fmt.Fprintln(pr.to)
	}

	_, err := fmt.Fprintf(pr.to, "Checked the settings and %s: %s, %s.\n",
		counted(report.Files, "file"), counted(report.Errors, "error"), counted(report.Warnings, "warning"))
	return err
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
