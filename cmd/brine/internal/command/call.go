package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/localcall"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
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
			&cli.StringSliceFlag{
				Name: "module-dirs", Aliases: []string{"m"}, Usage: "also load modules from `DIR`; repeat it for more",
			},
			textFlag("states-dir", "load state modules from `DIR`"),
			textFlag("cachedir", "keep the cache in `DIR`"),
			switchFlag("skip-grains", "run without grains"),
			textFlag("timeout t", "wait `SECONDS` for a controller that is out of reach"),
			noParseFlag(), argsStdinFlag(),
		}, returnerFlags(), executorFlags(), outputFlags()),
		Action: p.call,
	}
}

func (p *program) agentConfig(c *cli.Context) agent.Config {
	settings := overrides(c)
	for flag, setting := range map[string]string{"file-root": "file_roots", "pillar-root": "pillar_roots"} {
		if c.IsSet(flag) {
			settings[setting] = asYAML(value.NewDict().Set("base", value.NewList(folderOf(c, flag))))
		}
	}

	if c.IsSet("states-dir") {
		settings["states_dirs"] = asYAML(value.NewList(folderOf(c, "states-dir")))
	}
	if c.IsSet("cachedir") {
		settings["cachedir"] = asYAML(folderOf(c, "cachedir"))
	}

	for _, flag := range []string{"local", "skip-grains", "retcode-passthrough", "no-color", "force-color"} {
		if c.Bool(flag) {
			settings[strings.ReplaceAll(flag, "-", "_")] = "true"
		}
	}
	return agent.Config{Dir: c.String("config-dir"), Settings: settings, Log: p.Err}
}

func folderOf(c *cli.Context, flag string) value.Value { return value.Str(absolute(c.String(flag))) }

// absolute leaves a path as it is if the current folder is gone, and its use then fails.
func absolute(path string) string {
	found, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	return found
}

// asYAML returns a value as an override of a setting takes it. JSON is YAML too.
func asYAML(plain value.Value) string {
	text, _ := value.EncodeJSON(plain, value.JSONStyle{}) // texts, lists and maps always encode
	return string(text)
}

// callOptions reads the flags that say how the function runs.
func (p *program) callOptions(c *cli.Context, settings *config.Agent, words []string) (localcall.Options, error) {
	options := localcall.Options{
		Local:      settings.Local || c.Bool("grains") || c.Bool("doc"),
		Unreported: c.Bool("no-return-event"),
		ProxyID:    c.String("proxyid"),
		Terse:      p.asSalt,
		Opts:       asYAML(commandOpts(c, words)),
	}
	for _, listed := range c.StringSlice("module-dirs") {
		for dir := range strings.SplitSeq(listed, ",") {
			options.ModuleDirs = append(options.ModuleDirs, absolute(dir))
		}
	}

	var err error
	options.Timeout, err = duration(c, "timeout", 0)
	return options, err
}

// commandOpts returns what salt-call's opts say of its command line.
func commandOpts(c *cli.Context, words []string) *value.Dict {
	opts := value.NewDict().
		Set("caller", value.True).
		Set("fun", value.Str(words[0])).
		Set("arg", value.StrList(words[1:])).
		Set("no_parse", value.StrList(keywordsAsText(c))).
		Set("profiling_path", value.Str("/tmp/stats"))
	for _, key := range []string{
		"args_stdin", "doc", "grains_run", "hard_crash", "no_return_event", "print_metadata", "profiling_enabled",
		"refresh_grains_cache",
	} {
		opts.Set(key, value.Bool(c.Bool(flagFor("call", key))))
	}

	if c.IsSet("out") {
		opts.Set("output", value.Str(c.String("out")))
	}
	return opts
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
	request, err := parseLocalRequest(c, words)
	if err != nil {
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

	options, err := p.callOptions(c, settings, words)
	if err != nil {
		return err
	}
	var showErr error
	options.Show = func(result localcall.Result) { showErr = p.showCall(c, pr, words, result) }
	result, err := agent.Call(c.Context, cfg, request, options)
	if err := cmp.Or(err, showErr); err != nil {
		return err
	}

	switch retcode := p.retcodeOf(result.Retcode); {
	case retcode == 0:
		return nil
	case settings.RetcodePassthrough:
		return exit{status: asStatus(retcode)}
	}
	return exit{status: exitFailed}
}

// parseLocalRequest reads a function and its arguments, and the flags that belong to the job.
func parseLocalRequest(c *cli.Context, words []string) (jobs.Request, error) {
	call, err := parseCall(c, words[0], words[1:])
	if err != nil {
		return jobs.Request{}, err
	}
	metadata, err := parseMetadata(c, "set-metadata")
	if err != nil {
		return jobs.Request{}, err
	}

	request := jobs.Request{Calls: []jobs.Call{call}, User: userName(), Metadata: metadata}
	err = cmp.Or(parseReturners(c, &request), parseExecutors(c, &request))
	return request, err
}

func (p *program) showCall(c *cli.Context, pr *printer, words []string, result localcall.Result) error {
	result.Retcode = p.retcodeOf(result.Retcode)
	if result.Broke {
		status := exitFailed
		if result.Retcode == function.RetcodeUnavailable {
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
		outputter = ""
		returned = value.NewDict().
			Set("jid", value.Str(result.JID)).
			Set("return", returned).
			Set("retcode", value.Int(result.Retcode)).
			Set("id", value.Str(result.Agent)).
			Set("fun", value.Str(words[0])).
			Set("fun_args", value.StrList(words[1:]))
	}
	if result.Local {
		pr.options = pr.options.Masterless(words[0])
	}

	return pr.print(value.NewDict().Set("local", returned), outputter, result.Retcode)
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

// callSettings returns the settings for the command's own use.
func callSettings(source config.Source, proxyID string) (*config.Agent, error) {
	if proxyID == "" {
		// The command needs no id, and finding one may take a look-up or id_function.
		source.Overrides = maps.Clone(source.Overrides)
		source.Overrides["id"] = "call"
		return config.LoadAgent(source)
	}

	shared, err := config.LoadProxy(source)
	if err != nil {
		return nil, err
	}
	return shared.For(proxyID)
}
