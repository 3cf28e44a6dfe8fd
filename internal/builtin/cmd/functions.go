package cmd

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

type runArgs struct {
	Cmd value.Value `arg:"cmd" doc:"the command, as text or as a list of words"`
	options
	_ function.IgnoredKeywords
}

// only narrows a function that returns pid, retcode, stdout and stderr to one of those.
func only[A any](
	key string, all func(*function.Call, A) (value.Value, error),
) func(*function.Call, A) (value.Value, error) {
	return func(c *function.Call, args A) (value.Value, error) {
		returned, err := all(c, args)
		if err != nil {
			return nil, err
		}
		result, _ := returned.(*value.Dict)
		return result.At(key), nil
	}
}

func runAll(c *function.Call, args runArgs) (value.Value, error) {
	r, err := newRunner(c, args.options)
	if err != nil {
		return nil, err
	}

	line, err := r.renderLine(args.Cmd)
	if err != nil {
		return nil, err
	}
	return r.run(line)
}

func runMerged(c *function.Call, args runArgs) (value.Value, error) {
	args.RedirectStderr = true
	return runAll(c, args)
}

func run(c *function.Call, args runArgs) (value.Value, error) {
	return only("stdout", runMerged)(c, args)
}

func runInShell(c *function.Call, args runArgs) (value.Value, error) {
	args.PythonShell = function.Some(args.PythonShell.Or(true))
	return run(c, args)
}

func runInBackground(c *function.Call, args runArgs) (value.Value, error) {
	args.Background = true
	pid, err := only("pid", runAll)(c, args)
	if err != nil {
		return nil, err
	}
	return value.NewDict().Set("pid", pid), nil
}
