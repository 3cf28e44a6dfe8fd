package aliases

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

func fileOf(c *function.Call) (string, error) {
	path, err := c.Invoke("config.option", []value.Value{value.Str("aliases.file")}, nil)
	if err != nil {
		return "", err
	}
	return cmp.Or(value.Text(path), "/etc/aliases"), nil
}

// readTargets returns the target of each alias.
func readTargets(c *function.Call) (*value.Dict, error) {
	path, err := fileOf(c)
	if err != nil {
		return nil, err
	}
	lines, err := linefile.Lines(path)
	if err != nil {
		return nil, err
	}

	targets := value.NewDict()
	for _, e := range parse(lines) {
		targets.Set(e.name, value.Str(e.target))
	}
	return targets, nil
}

// store gives an alias a target, or removes it for an empty one, and rebuilds the mail server's database.
func store(c *function.Call, alias, target string) error {
	path, err := fileOf(c)
	if err != nil {
		return err
	}

	// The lock keeps one job from taking back another's edit along with its own.
	release, err := c.Lock("aliases")
	if err != nil {
		return err
	}
	defer release()

	restore, err := restorer(path)
	if err != nil {
		return err
	}
	changed, err := linefile.Change(c.Ctx, c.LockDir(), path, func(lines []string) []string {
		return withTarget(lines, alias, target)
	})
	if err != nil {
		return err
	}
	if !changed || !systool.Installed(c.Ctx, "newaliases") {
		return nil
	}

	// If the edit stayed, the next run would find nothing to do, and the mail server would keep its old aliases.
	if _, err := systool.Run(c.Ctx, "newaliases"); err != nil {
		return errors.Join(err, restore())
	}
	return nil
}

// restorer returns a function that makes the file what it is now.
func restorer(path string) (func() error, error) {
	target, err := fileops.Resolve(path)
	if err != nil {
		return nil, err
	}

	err = fileops.RequireRegular(target)
	if errors.Is(err, fs.ErrNotExist) {
		return func() error { return fileops.Remove(target) }, nil
	}
	if err != nil {
		return nil, err
	}

	old, err := fileops.Read(target)
	if err != nil {
		return nil, err
	}
	return func() error { return fileops.WriteText(target, old, "") }, nil
}
