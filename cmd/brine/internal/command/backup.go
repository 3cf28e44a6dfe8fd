package command

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/brinemesh/brine/controller"
)

// standardStream, in place of a file's name, is standard input or output.
const standardStream = "-"

func (p *program) backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", ArgsUsage: "FILE", Action: p.backup,
		Usage: "save the keys, jobs and secrets of a mesh to a file, or with - to standard output",
	}
}

func (p *program) backupConfig(c *cli.Context) controller.Config {
	cfg := p.controllerConfig(c)
	cfg.User = userName()
	return cfg
}

func (p *program) backup(c *cli.Context) error {
	if err := wantArguments(c, 1, 1); err != nil {
		return err
	}

	path := c.Args().First()
	out, isFile := p.Out.(*os.File)
	toOutput := path == standardStream || isFile && isAt(out, path)
	if !toOutput {
		return controller.Backup(c.Context, p.backupConfig(c), path, p.Out)
	}

	if isFile && term.IsTerminal(int(out.Fd())) {
		return errors.New("a backup is not written to a terminal; name a file, or redirect the output")
	}
	return controller.BackupTo(c.Context, p.backupConfig(c), p.Out, p.Err)
}

// isAt reports whether a path, such as /dev/stdout, leads to an open file.
func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}

func (p *program) restoreCommand() *cli.Command {
	return &cli.Command{
		Name: "restore", ArgsUsage: "FILE", Action: p.restore,
		Usage: "load a backup into an empty mesh, from a file or with - from standard input",
		Flags: []cli.Flag{switchFlag("check", "only verify the backup, and change nothing")},
	}
}

func (p *program) restore(c *cli.Context) error {
	if err := wantArguments(c, 1, 1); err != nil {
		return err
	}

	if c.Bool("check") {
		return p.checkBackup(c.Args().First())
	}
	if c.Args().First() == standardStream {
		return controller.RestoreFrom(c.Context, p.backupConfig(c), p.In, p.Out)
	}
	return controller.Restore(c.Context, p.backupConfig(c), c.Args().First(), p.Out)
}

func (p *program) checkBackup(path string) error {
	if path == standardStream {
		return controller.CheckBackup("the input", p.In, p.Out)
	}

	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return controller.CheckBackup(path, file, p.Out)
}
