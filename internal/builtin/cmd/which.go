package cmd

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

type whichArgs struct {
	Cmd string `arg:"cmd" doc:"the program's name or path"`
}

func which(c *function.Call, args whichArgs) (value.Value, error) {
	return firstProgram(c, args.Cmd)
}

func hasExec(c *function.Call, args whichArgs) (value.Value, error) {
	path, err := firstProgram(c, args.Cmd)
	return value.Bool(!value.IsNone(path)), err
}

type whichBinArgs struct {
	Cmds []string `arg:"cmds" doc:"the programs, in order of preference"`
}

func whichBin(c *function.Call, args whichBinArgs) (value.Value, error) {
	return firstProgram(c, args.Cmds...)
}

func firstProgram(c *function.Call, names ...string) (value.Value, error) {
	if c.OnDevice() {
		return whichOnDevice(c, names)
	}

	for _, name := range names {
		if path, found := systool.Which(c.Ctx, name); found {
			return value.Str(path), nil
		}
	}
	return value.None, nil
}

func shells(*function.Call) (value.Value, error) {
	text, err := os.ReadFile("/etc/shells")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	found := value.NewList()
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			found.Append(value.Str(line))
		}
	}
	return found, nil
}
