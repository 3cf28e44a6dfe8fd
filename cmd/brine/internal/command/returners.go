package command

import (
	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func returnerFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("return", "also give each return to the returners `A,B`"),
		textFlag("return_config return-config", "use the returners' alternative settings called `NAME`"),
		textFlag("return_kwargs return-kwargs", "override the returners' settings with `MAPPING`"),
	}
}

func parseReturners(c *cli.Context, request *jobs.Request) (err error) {
	request.Returners = splitList(c.String("return"))
	request.ReturnConfig = c.String("return_config")
	if c.String("return_kwargs") == "" {
		return nil
	}

	kwargs, ok := args.ParseValue(c.String("return_kwargs")).(*value.Dict)
	if !ok {
		return usageError("--return_kwargs must be a mapping, such as '{filename: /var/log/returns}'")
	}

	request.ReturnKwargs, err = value.EncodeCBOR(kwargs)
	return err
}
