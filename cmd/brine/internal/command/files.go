package command

import (
	"errors"
	"fmt"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/gitfs"
	"github.com/brinemesh/brine/internal/trees"
)

func (p *program) filesCommand() *cli.Command {
	return &cli.Command{
		Name: "files", Usage: "publish the state and pillar trees to every controller",
		Subcommands: []*cli.Command{
			{Name: "push", Usage: "publish this machine's file_roots, pillar_roots and git remotes as one version", Action: p.onTrees(p.pushFiles)},
			{Name: "list", Usage: "list the published versions", Action: p.onTrees(listVersions)},
			{Name: "withdraw", Usage: "let each controller serve its own folders again", Action: p.onTrees(func(c *cli.Context, _ *mesh, published *trees.Published) error {
				return published.Withdraw(c.Context)
			})},
		},
	}
}

func (p *program) onTrees(action func(*cli.Context, *mesh, *trees.Published) error) cli.ActionFunc {
	return p.connected(func(c *cli.Context, m *mesh) error {
		if err := wantArguments(c, 0, 0); err != nil {
			return err
		}
		if m.control.Store == nil {
			return errors.New("this takes the controller's credentials, or a credential with the role admin")
		}
		return action(c, m, trees.Open(m.control.Store))
	})
}

func (p *program) pushFiles(c *cli.Context, m *mesh, published *trees.Published) error {
	local, err := trees.Local(m.settings, zerolog.Nop())
	if err != nil {
		return err
	}
	fetched := local.Update(c.Context, gitfs.Selection{})
	for _, outcome := range fetched {
		if outcome.Absent {
			return fmt.Errorf("nothing was published: %s", outcome.Problem)
		} else if outcome.Problem != "" {
			fmt.Fprintf(p.Err, "%s: %s\n", p.name, outcome.Problem)
		}
	}
	pushed, err := published.Push(c.Context, trees.Tree{States: local.States, Pillar: local.Pillar}, userName())
	if err != nil {
		return fmt.Errorf("the push failed; `brine files list` shows what is being served: %w", err)
	}
	_, err = fmt.Fprintf(p.Out, "Published version %s: %d files, %d of them new. Every controller serves it, and shows later edits only after another push.\n",
		pushed.ID, pushed.Files, pushed.Uploaded)
	if err == nil && len(fetched) > 0 {
		_, err = fmt.Fprintln(p.Out, "It includes the git remotes as they are now: new commits too show only after another push.")
	}
	return err
}

func listVersions(c *cli.Context, m *mesh, published *trees.Published) error {
	versions, serving, err := published.Versions(c.Context)
	if err != nil {
		return err
	}
	rows := [][]string{{"VERSION", "PUSHED", "USER", "STATE"}}
	for i, version := range versions {
		state := "kept"
		if i == 0 && serving {
			state = "served"
		}
		rows = append(rows, []string{version.ID, version.Pushed.Local().Format(timeLayout), version.User, state})
	}
	if !serving {
		defer fmt.Fprintln(m.to, "No version is being served: each controller serves its own folders.")
	}
	return m.table(rows)
}
