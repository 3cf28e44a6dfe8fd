package git

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

type runner = func(*function.Call) (value.Value, error)

func optional(c *function.Call, name string) string {
	if !c.Declares(name) {
		return ""
	}
	return c.Str(name)
}

func withOptional(args []string, arg string) []string {
	if arg == "" {
		return args
	}
	return append(args, arg)
}

func appendAt(lists *value.Dict, key, text string) {
	if list, ok := lists.At(key).(*value.List); ok {
		list.Append(value.Str(text))
	} else {
		lists.Set(key, value.NewList(value.Str(text)))
	}
}

func inRepo(act func(*function.Call, *Repo) (value.Value, error)) runner {
	return func(c *function.Call) (value.Value, error) {
		if c.Declares("cwd") && c.Has("cwd") && c.Str("cwd") == "" {
			return value.None, function.BadArgument("cwd is empty")
		}
		r, err := Open(c, optional(c, "cwd"), optional(c, "saltenv"))
		if err != nil {
			return value.None, err
		}
		defer r.Close()
		return act(c, r)
	}
}

// withOptions runs git with the call's git_opts before the subcommand, and its opts before the operands.
func (r *Repo) withOptions(c *function.Call, subcommand []string, operands ...string) (string, error) {
	if !c.Declares("opts") {
		return r.Git(append(subcommand, operands...)...)
	}
	general, err := file.Words(c.Value("git_opts"))
	own, failure := file.Words(c.Value("opts"))
	if err = cmp.Or(err, failure); err != nil {
		return "", err
	}
	return r.Git(slices.Concat(general, subcommand, own, operands)...)
}

// operands turns arguments into git's. A part names an argument, which is left
// out if empty. "--flag" stands for a bool, "--option=" for text, and "name..."
// for a list. Only after "--" may an operand start with a dash.
func operands(c *function.Call, parts ...string) (args []string, err error) {
	for i, part := range parts {
		name := strings.ReplaceAll(strings.Trim(part, "-=."), "-", "_")
		switch {
		case part == "--":
			args = append(args, part)
		case strings.HasSuffix(part, "..."):
			args = append(args, c.Strings(name)...)
		case !value.Truth(c.Value(name)):
		case strings.HasSuffix(part, "="):
			args = append(args, part+value.Text(c.Value(name)))
		case part[0] == '-':
			args = append(args, part)
		default:
			if args = append(args, c.Str(name)); !slices.Contains(parts[:i], "--") {
				err = cmp.Or(err, CheckNames(c.Str(name)))
			}
		}
	}
	return args, err
}

// command returns a function that gives what git prints. In the subcommand, $name stands for an argument.
func command(subcommand string, parts ...string) runner {
	return inRepo(func(c *function.Call, r *Repo) (value.Value, error) { return r.run(c, subcommand, parts...) })
}

// talkative is command where Salt returns git's remarks too.
func talkative(subcommand string, parts ...string) runner {
	return inRepo(func(c *function.Call, r *Repo) (value.Value, error) { return r.Merged().run(c, subcommand, parts...) })
}

func (r *Repo) run(c *function.Call, subcommand string, parts ...string) (value.Value, error) {
	args, err := operands(c, parts...)
	if err != nil {
		return value.None, err
	}
	output, err := r.withOptions(c, strings.Fields(os.Expand(subcommand, c.Str)), args...)
	return value.Str(output), err
}

func checkout(c *function.Call, r *Repo) (value.Value, error) {
	// Without either, git does nothing and succeeds.
	if c.Str("rev") == "" && !value.Truth(c.Value("opts")) {
		return value.None, function.BadArgument("it needs rev, or a new branch in opts")
	}
	return r.Merged().run(c, "checkout", "--force", "rev")
}

// rebase takes an upstream and a branch in rev, as Salt does.
func rebase(c *function.Call, r *Repo) (value.Value, error) {
	revs := strings.Fields(c.Str("rev"))
	if err := CheckNames(revs...); err != nil {
		return value.None, err
	}
	output, err := r.withOptions(c, []string{"rebase"}, revs...)
	return value.Str(output), err
}

func confirmed(run runner) runner {
	return func(c *function.Call) (value.Value, error) {
		_, err := run(c)
		return value.True, err
	}
}

// InitParams are the options of a new repository.
const InitParams = "template:str=None, separate_git_dir:str=None, shared=None"

// Init makes the repository, with the call's bare and InitParams.
func (r *Repo) Init(c *function.Call) (string, error) {
	args, err := operands(c, "--bare", "--template=", "--separate-git-dir=")
	if err != nil {
		return "", err
	}
	if shared := c.Value("shared"); c.Has("shared") {
		text := strings.ToLower(value.Text(shared))
		if _, isNumber := shared.(value.Int); isNumber {
			text = "0" + text // a mode, whose zero YAML has dropped
		}
		args = append(args, "--shared="+text)
	}
	return r.Outside().withOptions(c, []string{"init"}, append(args, "--", r.Dir)...)
}

func initRepo(c *function.Call, r *Repo) (value.Value, error) {
	output, err := r.Init(c)
	return value.Str(output), err
}

func tag(c *function.Call, r *Repo) (value.Value, error) {
	parts := []string{"--message=", "name", "ref"}
	if own, _ := file.Words(c.Value("opts")); slices.Contains(own, "-d") || slices.Contains(own, "--delete") {
		parts = []string{"name"}
	}
	return r.Merged().run(c, "tag", parts...)
}

func isWorktree(_ *function.Call, r *Repo) (value.Value, error) {
	folder, err := r.Git("rev-parse", "--absolute-git-dir")
	return value.Bool(err == nil && fileops.Exists(filepath.Join(folder, "commondir"))), nil
}

func refNames(r *Repo, prefix string) (value.Value, error) {
	output, err := r.Git("for-each-ref", "--format=%(refname:strip=2)", prefix)
	return value.StrList(linefile.SplitLines(output)), err
}

func listTags(_ *function.Call, r *Repo) (value.Value, error) { return refNames(r, "refs/tags/") }

func listBranches(c *function.Call, r *Repo) (value.Value, error) {
	if c.Bool("remote") {
		return refNames(r, "refs/remotes/")
	}
	return refNames(r, "refs/heads/")
}

func status(_ *function.Call, r *Repo) (value.Value, error) {
	output, err := r.Git("status", "--porcelain", "-z")
	names := map[string]string{"M": "modified", "A": "new", "D": "deleted", "??": "untracked"}
	files, records := value.NewDict(), strings.Split(output, "\x00")
	for i := 0; i < len(records) && len(records[i]) > 3; i++ {
		code := strings.TrimSpace(records[i][:2])
		if appendAt(files, cmp.Or(names[code], code), records[i][3:]); strings.ContainsAny(code, "RC") {
			i++ // the old name
		}
	}
	return files, err
}

func version(c *function.Call) (value.Value, error) {
	output, err := systool.Run(c.Ctx, "git", "--version")
	number := cmp.Or(strings.Fields(strings.TrimPrefix(output, "git version"))...)
	if !c.Bool("versioninfo") {
		return value.Str(number), err
	}
	parts := value.NewList()
	for part := range strings.SplitSeq(number, ".") {
		parts.Append(record.Number(part))
	}
	return parts, err
}
