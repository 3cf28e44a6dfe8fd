package command

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/files/trees"
)

func (p *program) filesCommand() *cli.Command {
	return &cli.Command{
		Name: "files", Usage: "publish the state and pillar trees to every controller",
		Subcommands: []*cli.Command{
			{
				Name: "push", Usage: "publish this machine's file_roots, pillar_roots and git remotes as one version",
				Flags:  []cli.Flag{switchFlag("force", "push even if that removes most of an environment")},
				Action: p.onTrees(p.pushFiles),
			},
			{Name: "list", Usage: "list the published versions", Action: p.onTrees(listVersions)},
			{
				Name: "withdraw", Usage: "let the controllers serve their own folders again",
				Flags:  []cli.Flag{switchFlag("force", "withdraw even if that removes most of an environment")},
				Action: p.onTrees(withdrawFiles),
			},
		},
	}
}

func (p *program) onTrees(action func(*cli.Context, *connection, *trees.Published) error) cli.ActionFunc {
	return p.connected(func(c *cli.Context, conn *connection) error {
		if err := wantArguments(c, 0, 0); err != nil {
			return err
		}
		if conn.control.Store == nil {
			return errors.New("this takes the controller's credentials, or a credential with the role admin")
		}
		return action(c, conn, trees.Open(conn.control.Store))
	})
}

func (p *program) pushFiles(c *cli.Context, conn *connection, published *trees.Published) error {
	local, err := trees.Local(conn.settings, zerolog.Nop())
	if err != nil {
		return err
	}
	fetched := local.Update(c.Context, gitfs.Selection{})
	for _, outcome := range fetched {
		if outcome.Absent {
			return fmt.Errorf("nothing was published: %s", outcome.Problem)
		}
		if outcome.Problem != "" {
			fmt.Fprintf(p.Err, "%s: %s\n", p.name, outcome.Problem)
		}
	}

	user, err := actingUser(c, conn)
	if err != nil {
		return err
	}
	options := trees.PushOptions{User: user, Check: func(served, next *trees.Listing) error {
		return checkPush(c, conn, served, next)
	}}
	pushed, err := published.Push(c.Context, trees.Tree{States: local.States, Pillar: local.Pillar}, options)
	if _, refused := errors.AsType[*trees.RemovalError](err); refused {
		return fmt.Errorf("nothing was published: %w. Push from a machine that has these files, "+
			"or remove them with --force", err)
	}
	if err != nil {
		return fmt.Errorf("the push failed; `brine files list` shows what is being served: %w", err)
	}

	change := trees.Change{
		Version: pushed.ID, User: user, Forced: c.Bool("force"), Replaced: pushed.Replaced, Files: pushed.Files,
	}
	if _, err := trees.OpRecord.Call(c.Context, conn.control, change); err != nil {
		return fmt.Errorf("version %s is published, but the push is not in the history; "+
			"push again to record it: %w", pushed.ID, err)
	}

	_, err = fmt.Fprintf(p.Out, "Published version %s: %d files, %d of them new. "+
		"Every controller serves it, and shows later edits only after another push.\n",
		pushed.ID, pushed.Files, pushed.Uploaded)
	if err == nil && len(fetched) > 0 {
		_, err = fmt.Fprintln(p.Out, "It includes the git remotes as they are now: "+
			"new commits too show only after another push.")
	}
	return err
}

// checkPush compares with the controllers' own folders while nothing is published.
func checkPush(c *cli.Context, conn *connection, served, next *trees.Listing) error {
	if c.Bool("force") {
		return nil
	}

	var removals []string
	if served != nil {
		removals = served.Removals(next)
	} else {
		own, err := trees.OpOwn.Call(c.Context, conn.control, struct{}{})
		if err != nil {
			return fmt.Errorf("it cannot be compared with the controllers' own trees, "+
				"which --force does without: %w", err)
		}
		removals = own.Removals(next)
	}

	if len(removals) > 0 {
		return &trees.RemovalError{Removals: removals}
	}
	return nil
}

func withdrawFiles(c *cli.Context, conn *connection, published *trees.Published) error {
	if !c.Bool("force") {
		if err := checkWithdrawal(c, conn, published); err != nil {
			return fmt.Errorf("nothing was withdrawn: %w; --force withdraws all the same", err)
		}
	}

	user, err := actingUser(c, conn)
	if err != nil {
		return err
	}
	withdrawn, err := published.Withdraw(c.Context)
	if err != nil || withdrawn == "" {
		return err
	}

	change := trees.Change{Version: withdrawn, Withdrawn: true, User: user, Forced: c.Bool("force")}
	if _, err := trees.OpRecord.Call(c.Context, conn.control, change); err != nil {
		return fmt.Errorf("version %s is withdrawn, but that is not in the history: %w", withdrawn, err)
	}
	return nil
}

func checkWithdrawal(c *cli.Context, conn *connection, published *trees.Published) error {
	versions, serving, err := published.Versions(c.Context)
	if err != nil || !serving {
		return err
	}
	served, err := published.Listing(c.Context, versions[0].ID)
	if err != nil || served.Empty() {
		return err
	}

	own, err := trees.OpOwn.Call(c.Context, conn.control, struct{}{})
	if err != nil {
		return err
	}
	if removals := own.Lacking(served); len(removals) > 0 {
		return &trees.RemovalError{Removals: removals}
	}
	return nil
}

// actingUser names an issued admin by the credential, as a controller would.
func actingUser(c *cli.Context, conn *connection) (string, error) {
	credentials, err := readCredentials(c.String("credentials"), conn.settings)
	return cmp.Or(credentials.User, userName()), err
}

func listVersions(c *cli.Context, conn *connection, published *trees.Published) error {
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

	if err := conn.table(rows); err != nil {
		return err
	}
	if !serving {
		fmt.Fprintln(conn.to, "No version is being served: the controllers serve their own folders.")
	}
	return nil
}
