package cmd

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Run runs a command, given as text or as a list of words, and sets the call's
// retcode. It returns pid, retcode, stdout and stderr.
func (o *Options) Run(c *function.Call, line value.Value) (*value.Dict, error) {
	line, err := o.expandLine(c, line)
	if err != nil {
		return nil, err
	}
	command, err := o.command(line)
	if err != nil {
		return nil, err
	}
	o.logStart(c, command)
	o.noteCommand(c, line)
	if o.Background {
		pid, err := process.Start(command)
		return report(pid, value.None, "", ""), err
	}
	result, err := run(c, command)
	timedOut := errors.Is(err, process.ErrTimeout)
	if err != nil && !timedOut {
		return nil, err
	}
	out, errOut, code := o.decode(c, result.Stdout), o.decode(c, result.Stderr), result.ExitCode
	if timedOut {
		out, code = strings.TrimPrefix(fmt.Sprintf("%s\nTimed out after %g seconds", out, o.Timeout.Seconds()), "\n"), function.RetcodeFailed
	} else if slices.Contains(o.successCodes, code) || mentions(c, "success_stdout", out) || mentions(c, "success_stderr", errOut) {
		code = 0
	}
	if c.Bool("hide_output") {
		out, errOut = "", ""
	}
	o.logEnd(c, result.ExitCode, out, errOut)
	if timedOut || !c.Bool("ignore_retcode") {
		c.Retcode = code
	}
	if c.Retcode != 0 && c.Bool("raise_err") {
		return nil, fmt.Errorf("the command failed with status %d: %s", code, out)
	}
	return report(result.PID, value.Int(code), out, errOut), nil
}

func report(pid int, code value.Value, out, errOut string) *value.Dict {
	return value.NewDict().Set("pid", value.Int(pid)).Set("retcode", code).Set("stdout", value.Str(out)).Set("stderr", value.Str(errOut))
}

func mentions(c *function.Call, option, output string) bool {
	return slices.ContainsFunc(commaList(c, option), func(text string) bool { return strings.Contains(output, text) })
}

func (o *Options) command(line value.Value) (command process.Command, err error) {
	command = o.Command
	words, isList := value.Sequence(line)
	switch {
	case process.IsPowerShell(o.Shell) && !isList: // as in Salt, whatever python_shell says
		command.Shell, command.Args = "", process.PowerShellArgs(o.Shell, value.Text(line), o.encoded)
	case o.UseShell && !isList:
		command.Script = value.Text(line)
	case o.UseShell && len(words) == 1:
		command.Script = value.Text(words[0])
	case isList:
		command.Shell = ""
		for _, word := range words {
			command.Args = append(command.Args, value.Text(word))
		}
	case runtime.GOOS == "windows": // where each program splits its own line
		command.Shell, command.Line = "", strings.TrimSpace(value.Text(line))
		program, _, _ := strings.Cut(command.Line, " ")
		if rest, quoted := strings.CutPrefix(command.Line, `"`); quoted {
			program, _, _ = strings.Cut(rest, `"`)
		}
		command.Args = []string{program}
	default:
		command.Shell = ""
		command.Args, err = SplitWords(value.Text(line))
	}
	return command, err
}

// SplitWords splits a command line at spaces, heeding quotes and backslashes
// and expanding nothing.
func SplitWords(line string) ([]string, error) {
	var words []string
	var word []byte // nil between words
	var quote byte
	for i := 0; i < len(line); i++ {
		b := line[i]
		if quote == 0 && strings.IndexByte(" \t\r\n", b) >= 0 {
			if word != nil {
				words, word = append(words, string(word)), nil
			}
			continue
		}
		if word == nil {
			word = []byte{}
		}
		switch {
		case b == '\\' && runtime.GOOS != "windows" && i+1 < len(line) && (quote == 0 || quote == '"' && (line[i+1] == '"' || line[i+1] == '\\')):
			i++
			word = append(word, line[i])
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		default:
			word = append(word, b)
		}
	}
	if quote != 0 {
		return nil, function.BadArgument("the command has a quotation mark that is never closed")
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words, nil
}
