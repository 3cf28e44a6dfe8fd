package command

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/jobs"
)

func (p *program) callCommand() *cli.Command {
	return &cli.Command{
		Name: "call", Usage: "run a function on this machine (salt-call)", ArgsUsage: "FUNCTION [ARGUMENT...]",
		Flags: slices.Concat([]cli.Flag{
			switchFlag("local", "use no controller"),
			textFlag("id", "run as the agent `ID`"),
			textFlag("proxyid", "run as the proxy agent `ID`"),
			textFlag("master", "use the controller at `ADDRESS`"),
			textFlag("file-root", "serve salt:// from `DIR`"),
			textFlag("pillar-root", "compile the pillar from `DIR`"),
			switchFlag("grains g", "print the grains"),
			switchFlag("doc documentation d", "print the documentation of the functions named, or of all"),
			switchFlag("retcode-passthrough", "exit with the function's own retcode"),
			switchFlag("metadata", "print the job's id, function and retcode with the return"),
			textFlag("set-metadata", "keep `DATA` with the job"),
			switchFlag("no-return-event", "keep the return out of the controllers' history"),
			noParseFlag(),
		}, returnerFlags(), executorFlags(), outputFlags()),
		Action: p.call,
	}
}

func (p *program) agentConfig(c *cli.Context) agent.Config {
	settings := overrides(c)
	for flag, setting := range map[string]string{"file-root": "file_roots", "pillar-root": "pillar_roots"} {
		if c.IsSet(flag) {
			dir, _ := filepath.Abs(c.String(flag))
			roots, _ := value.EncodeJSON(value.NewDict().Set("base", value.NewList(value.Str(dir))), value.JSONStyle{})
			settings[setting] = string(roots)
		}
	}
	return agent.Config{Dir: c.String("config-dir"), Settings: settings, Log: p.Err}
}

func (p *program) call(c *cli.Context) error {
	words := c.Args().Slice()
	switch {
	case c.Bool("grains"):
		words = []string{"grains.items"}
	case c.Bool("doc"):
		words = append([]string{"sys.doc"}, words...)
	case len(words) == 0:
		return exit{exitFailed, errors.New("name a function to run, such as test.ping")}
	}
	call, err := parseCall(c, words[0], words[1:])
	if err != nil {
		return err
	}
	request := jobs.Request{Calls: []jobs.Call{call}, User: userName()}
	if request.Metadata, err = parseMetadata(c, "set-metadata"); err != nil {
		return err
	}
	if err := cmp.Or(parseReturners(c, &request), parseExecutors(c, &request)); err != nil {
		return err
	}
	cfg := p.agentConfig(c)
	settings, err := callSettings(config.Source{Dir: cfg.Dir, Overrides: cfg.Settings}, c.String("proxyid"))
	if err != nil {
		return err
	}
	pr, err := p.newPrinter(c, &settings.Common)
	if err != nil {
		return err
	}
	defer pr.close()
	var shown error
	_, err = agent.Call(c.Context, cfg, request, agent.CallOptions{
		Local: c.Bool("local") || c.Bool("grains") || c.Bool("doc"), Unreported: c.Bool("no-return-event"),
		ProxyID: c.String("proxyid"),
		Show:    func(result agent.CallResult) { shown = p.showCall(c, pr, words, result) },
	})
	if err != nil {
		return err
	}
	return shown
}

func (p *program) showCall(c *cli.Context, pr *printer, words []string, result agent.CallResult) error {
	if result.Broke {
		status := exitFailed
		if result.Retcode == module.RetcodeUnavailable {
			status = exitNoFunction
		}
		return exit{status, errors.New(result.Value.String())}
	}
	returned, outputter := value.Readable(result.Value), result.Outputter
	if c.Bool("doc") {
		docs, _ := returned.(*value.Dict)
		return printDocs(pr, docs)
	}
	if c.Bool("metadata") {
		outputter, returned = "", value.NewDict().Set("jid", value.Str(result.JID)).Set("return", returned).Set("retcode", value.Int(result.Retcode)).
			Set("id", value.Str(result.Agent)).Set("fun", value.Str(words[0])).Set("fun_args", value.StrList(words[1:]))
	}
	if result.Local {
		pr.options = pr.options.Masterless(words[0])
	}
	if err := pr.print(value.NewDict().Set("local", returned), outputter, result.Retcode); err != nil || result.Retcode == 0 {
		return err
	}
	if c.Bool("retcode-passthrough") {
		return exit{status: asStatus(result.Retcode)}
	}
	return exit{status: exitFailed}
}

// asStatus keeps a retcode that is a multiple of 256 from reading as success.
func asStatus(retcode int) int { return cmp.Or(retcode&0xff, exitFailed) }

func printDocs(pr *printer, docs *value.Dict) error {
	if pr.chosen != "" {
		return pr.print(docs.Sorted(), "", 0)
	}
	for name, doc := range docs.Sorted().All() {
		text := "    " + strings.ReplaceAll(strings.TrimSpace(value.Text(doc)), "\n", "\n    ")
		if _, err := fmt.Fprint(pr.to, output.Sanitize(value.Text(name)+":\n\n"+text+"\n\n")); err != nil {
			return err
		}
	}
	return nil
}

func callSettings(source config.Source, proxyID string) (*config.Agent, error) {
	if proxyID == "" {
		return config.LoadAgent(source)
	}
	shared, err := config.LoadProxy(source)
	if err != nil {
		return nil, err
	}
	return shared.For(proxyID)
}
