package command

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/cmdline"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// saltfileNames maps the keys of a Saltfile to flags, where a key is not the flag's name with underscores.
// A key with a command before it is for that command only. A flag after "!" says the opposite of its key.
var saltfileNames = map[string]string{
	"auth_timeout":      "timeout",
	"call metadata":     "set-metadata",
	"cli_summary":       "summary",
	"grains_run":        "grains",
	"gzip":              "!no-compression",
	"list_hosts":        "hosts",
	"log_level_logfile": "log-file-level",
	"key_logfile":       "log-file",
	"api_logfile":       "log-file",
	"syndic_log_file":   "log-file",
	"api_pidfile":       "pid-file",
	"pidfile":           "pid-file",
	"pillar_target":     "pillar",
	"print_metadata":    "metadata",
	"profiling_enabled": "enable-profiling",
	"show_timeout":      "!hide-timeout",
	"state_output_diff": "output-diff",
}

func flagFor(command, key string) string {
	return cmp.Or(saltfileNames[command+" "+key], saltfileNames[key], strings.ReplaceAll(key, "_", "-"))
}

func argsStdinFlag() cli.Flag {
	return switchFlag("args-stdin", "read more options and arguments from standard input, one a line")
}

// addStdin adds the words on standard input to the line, if it has --args-stdin.
func (p *program) addStdin(root *cli.Command, line *cmdline.Line) error {
	if _, given := line.Value("args-stdin"); !given {
		return nil
	}
	text, err := io.ReadAll(p.In)
	if err != nil {
		return fmt.Errorf("--args-stdin: %w", err)
	}

	words := slices.Clone(line.Path)
	for word := range strings.Lines(string(text)) {
		words = append(words, strings.TrimRight(word, "\r\n"))
	}
	more, err := cmdline.Parse(root, words)
	if err != nil {
		return usageError("--args-stdin: %v", err)
	}

	line.Flags = append(line.Flags, more.Flags...)
	line.Arguments = append(line.Arguments, more.Arguments...)
	line.OpenFlag = more.OpenFlag
	return nil
}

// saltNameOf returns the name that Salt has for a command, or nothing.
func saltNameOf(path []string) string {
	for saltName, command := range saltNames {
		if len(path) == 1 && path[0] == command {
			return saltName
		}
	}
	return ""
}

// addSaltfile adds the options in a Saltfile that the line does not have already.
func addSaltfile(line *cmdline.Line) error {
	named, _ := line.Value("saltfile")
	saltName := saltNameOf(line.Path)
	if saltName == "" {
		return nil
	}
	file, err := config.ReadSaltfile(named, saltName)
	if err != nil {
		return err
	}

	for key, v := range file.Options.All() {
		if err := addOption(line, value.Text(key), v); err != nil {
			return usageError("%s: %s: %v", file.Path, saltName, err)
		}
	}
	return nil
}

func addOption(line *cmdline.Line, key string, v value.Value) error {
	spelt, inverted := strings.CutPrefix(flagFor(line.Command.Name, key), "!")
	flag := line.Flag(spelt)
	if flag == nil {
		return fmt.Errorf("there is no option %s; a setting belongs in the settings files.%s",
			key, suggest.Hint("--"+spelt, line.FlagNames()))
	}
	name := cmdline.Names(flag)[0]
	if _, given := line.Value(name); given || value.IsNone(v) {
		return nil
	}

	if _, isSwitch := flag.(*cli.BoolFlag); isSwitch {
		if !value.Equal(v, value.True) && !value.Equal(v, value.False) {
			return fmt.Errorf("%s must be true or false", key)
		}
		if value.Truth(v) != inverted {
			line.Flags = append(line.Flags, "--"+name)
		}
		return nil
	}

	texts, err := optionTexts(flag, v)
	for _, text := range texts {
		line.Flags = append(line.Flags, "--"+name+"="+text)
	}
	return err
}

// optionTexts returns a value as the command line would have it, once for each time that the flag is given.
func optionTexts(flag cli.Flag, v value.Value) ([]string, error) {
	if _, isDict := v.(*value.Dict); isDict {
		text, err := value.EncodeJSON(v, value.JSONStyle{})
		return []string{string(text)}, err
	}
	items, isList := value.Sequence(v)
	if !isList {
		return []string{value.Text(v)}, nil
	}

	var texts []string
	for _, item := range items {
		texts = append(texts, value.Text(item))
	}
	if _, repeats := flag.(*cli.StringSliceFlag); repeats {
		return texts, nil
	}
	return []string{strings.Join(texts, ",")}, nil
}
