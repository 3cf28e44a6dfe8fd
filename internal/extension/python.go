package extension

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

//go:embed python/*.py python/*/*.py python/*/*/*.py python/*/*/*/*.py
var pythonFiles embed.FS

// bootstrap takes the host from the first line of input, so that nothing is written to disk.
const bootstrap = `# brine's extension host
import sys
sys.path[:] = filter(None, sys.path)
import json, os
source = os.fdopen(os.dup(0), "rb")
first = json.loads(source.readline().decode())
exec(first["sources"]["boot.py"], {"first": first, "source": source})`

var pythonSources = sync.OnceValue(func() *value.Dict {
	sources := value.NewDict()
	_ = fs.WalkDir(pythonFiles, ".", func(name string, _ fs.DirEntry, _ error) error {
		if source, err := pythonFiles.ReadFile(name); err == nil { // all but the folders
			sources.Set(strings.TrimPrefix(name, "python/"), value.Str(source))
		}
		return nil
	})
	return sources
})

// start starts a subprocess for an executable, or for Python if program is empty.
func (s *Set) start(ctx context.Context, program string, log zerolog.Logger) (*subprocess, error) {
	if program != "" {
		return startSubprocess(program, process.Command{Args: []string{program}}, log)
	}
	first, err := encodeLine(value.NewDict().Set("sources", pythonSources()).
		Set("utils_dirs", value.StrList(s.dirs(kindUtils))).Set("log_level", value.Str(log.GetLevel().String())))
	if err != nil {
		return nil, err
	}

	python := s.Settings.ExtensionPython
	sub, err := startSubprocess("", process.Command{Args: []string{python, "-B", "-c", bootstrap}}, log)
	if _, missing := errors.AsType[*exec.Error](err); missing {
		return nil, fmt.Errorf("it needs Python, and %s is not installed (see extension_python)", python)
	}
	if err != nil {
		return nil, err
	}
	if err := sub.send(ctx, first); err != nil {
		sub.kill()
		return nil, err
	}
	return sub, nil
}

// RunPython implements function.Extensions.
func (s *Set) RunPython(c *function.Call, name, source string, vars *value.Dict) (value.Value, error) {
	x := &exchange{set: s, call: c}
	request := value.NewDict().Set("type", value.Str("render")).Set("name", value.Str(name))
	return x.run(request.Set("source", value.Str(source)).Set("vars", vars.Copy()))
}
