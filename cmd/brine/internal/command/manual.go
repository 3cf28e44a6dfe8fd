package command

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/daemon/version"
)

const summary = "run commands and apply states across a fleet"

func (p *program) manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", Usage: "write a man page for each command into a folder", ArgsUsage: "DIR",
		Action: func(c *cli.Context) error {
			if err := wantArguments(c, 1, 1); err != nil {
				return err
			}

			dir := c.Args().First()
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}

			for name, page := range manPages(p.commands()) {
				if err := os.WriteFile(filepath.Join(dir, name+".1"), []byte(page.String()), 0o644); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// manPages returns brine's page and one for each command, by name.
func manPages(commands []*cli.Command) map[string]*manPage {
	front := newManPage("brine", summary)
	front.section("SYNOPSIS")
	front.synopsis("brine", "COMMAND [ARGUMENT...]")
	front.section("COMMANDS")
	pages := map[string]*manPage{"brine": front}
	for _, command := range commands {
		name := "brine-" + command.Name
		front.item(name+"(1)", command.Usage)
		page := newManPage(name, command.Usage)
		page.section("SYNOPSIS")
		page.describe("brine", command)
		page.section("SEE ALSO")
		page.text("brine(1), for the options that every command takes.")
		pages[name] = page
	}

	front.section("OPTIONS")
	front.text("Options may stand anywhere on the line. Every command takes these:")
	front.options(commonFlags())
	front.section("SALT'S NAMES")
	front.text("Linked under one of these names, brine runs that command, with Salt's exit statuses.")
	for _, name := range slices.Sorted(maps.Keys(saltNames)) {
		front.item(name, "brine "+saltNames[name])
	}
	return pages
}

// manPage is a page in roff.
type manPage struct{ strings.Builder }

func newManPage(name, usage string) *manPage {
	page := &manPage{}
	fmt.Fprintf(page, ".TH %s 1 \"\" \"brine %s\"\n", strings.ToUpper(name), version.Brine())
	page.section("NAME")
	fmt.Fprintf(page, "%s \\- %s\n", name, roff(usage))
	return page
}

// roff keeps text from being read as a request, and its dashes and quotes from becoming typographic ones.
func roff(text string) string {
	escapes := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n.", "\n\\&.")
	// With a newline before it, a dot at the very start is escaped like one on any later line.
	return strings.TrimPrefix(escapes.Replace("\n"+text), "\n")
}

func (m *manPage) section(title string) { fmt.Fprintf(m, ".SH %s\n", title) }

func (m *manPage) text(text string) { fmt.Fprintf(m, "%s\n", roff(text)) }

func (m *manPage) item(term, text string) {
	fmt.Fprintf(m, ".TP\n\\fB%s\\fR\n%s\n", roff(term), roff(text))
}

func (m *manPage) synopsis(words, arguments string) {
	fmt.Fprintf(m, "\\fB%s\\fR %s\n", roff(words), roff(strings.TrimSpace("[options] "+arguments)))
}

func (m *manPage) options(flags []cli.Flag) {
	for _, flag := range flags {
		if visible, ok := flag.(cli.VisibleFlag); ok && !visible.IsVisible() {
			continue
		}
		names, usage, _ := strings.Cut(flag.String(), "\t")
		m.item(names, usage)
	}
}

// describe writes a command, and then its subcommands.
func (m *manPage) describe(parent string, command *cli.Command) {
	words := parent + " " + command.Name
	if command.Action == nil {
		m.synopsis(words, "COMMAND")
	} else {
		m.synopsis(words, command.ArgsUsage)
	}
	if command.Description != "" {
		m.WriteString(".PP\n")
		m.text(command.Description)
	}

	if parent == "brine" && len(command.Flags) > 0 {
		m.section("OPTIONS")
	}

	m.options(command.Flags)
	if parent == "brine" && len(command.Subcommands) > 0 {
		m.section("COMMANDS")
	}

	for _, sub := range command.Subcommands {
		fmt.Fprintf(m, ".SS %s\n%s\n.PP\n", roff(sub.Name), roff(sub.Usage))
		m.describe(words, sub)
	}
}
