package command

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func executorFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("module-executors", "run through the executors `LIST`, such as '[splay, direct_call]'"),
		textFlag("executor-opts", "give the executors `MAPPING`, such as '{splaytime: 30}'"),
	}
}

func parseExecutors(c *cli.Context, request *jobs.Request) (err error) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(`[], '"`, r) }
	request.Executors = strings.FieldsFunc(c.String("module-executors"), isSeparator)
	if c.IsSet("module-executors") && len(request.Executors) == 0 {
		return usageError("--module-executors must name at least one executor")
	}
	if c.String("executor-opts") == "" {
		return nil
	}

	options, ok := args.ParseValue(c.String("executor-opts")).(*value.Dict)
	if !ok {
		return usageError("--executor-opts must be a mapping, such as '{splaytime: 30}'")
	}

	request.ExecutorOpts, err = value.EncodeCBOR(options)
	return err
}
