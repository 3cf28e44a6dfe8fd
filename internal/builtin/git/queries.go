package git

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

type queryArgs struct {
	cwdArg
	userArgs
	outputArgs
}

func currentBranch(r *repo, _ queryArgs) (value.Value, error) {
	return printed(r.git("rev-parse", "--abbrev-ref", "HEAD"))
}

type describeArgs struct {
	cwdArg
	Rev string `arg:"rev=HEAD" doc:"the revision"`
	userArgs
	outputArgs
}

func describe(r *repo, args describeArgs) (value.Value, error) {
	if err := checkNames(args.Rev); err != nil {
		return nil, err
	}
	return printed(r.git(nonEmpty("describe", "--always", args.Rev)...))
}

type hashArgs struct {
	cwdArg
	Rev   string `arg:"rev=HEAD" doc:"the revision"`
	Short bool   `arg:"short=False" doc:"abbreviate the hash"`
	userArgs
	outputArgs
}

func hashOf(r *repo, args hashArgs) (value.Value, error) {
	if err := checkNames(args.Rev); err != nil {
		return nil, err
	}
	return printed(r.git(slices.Concat([]string{"rev-parse"}, flag("--short", args.Short), nonEmpty(args.Rev))...))
}

type revParseArgs struct {
	cwdArg
	Rev string `arg:"rev=None" doc:"the revision"`
	optsArgs
	userArgs
	outputArgs
}

func revParse(r *repo, args revParseArgs) (value.Value, error) {
	return printed(args.runOn(r, "rev-parse", nil, args.Rev))
}

type diffArgs struct {
	cwdArg
	From string `arg:"item1=None" doc:"the revision to compare from; by default the index"`
	To   string `arg:"item2=None" doc:"the revision to compare to; by default the work tree"`
	optsArgs
	userArgs
	_      function.Refused `arg:"no_index=False"`
	Cached bool             `arg:"cached=False" doc:"compare to the index, and not to the work tree"`
	Paths  []string         `arg:"paths=None" doc:"the only paths to compare"`
	encodingArg
}

func diff(r *repo, args diffArgs) (value.Value, error) {
	if err := checkNames(args.From, args.To); err != nil {
		return nil, err
	}

	operands := slices.Concat(flag("--cached", args.Cached), nonEmpty(args.From, args.To, "--"), args.Paths)
	return printed(args.run(r.withRemarks(), "diff", operands...))
}

func isWorktree(r *repo, _ queryArgs) (value.Value, error) {
	folder, err := r.git("rev-parse", "--absolute-git-dir")
	return value.Bool(err == nil && fileops.Exists(filepath.Join(folder, "commondir"))), nil
}

func refNames(r *repo, prefix string) (value.Value, error) {
	output, err := r.git("for-each-ref", "--format=%(refname:strip=2)", prefix)
	return value.StrList(linefile.SplitLines(output)), err
}

func listTags(r *repo, _ queryArgs) (value.Value, error) { return refNames(r, "refs/tags/") }

type listBranchesArgs struct {
	cwdArg
	Remote bool `arg:"remote=False" doc:"list the branches of the remotes"`
	userArgs
	outputArgs
}

func listBranches(r *repo, args listBranchesArgs) (value.Value, error) {
	if args.Remote {
		return refNames(r, "refs/remotes/")
	}
	return refNames(r, "refs/heads/")
}

func status(r *repo, _ queryArgs) (value.Value, error) {
	output, err := r.git("status", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}

	// Each record is two letters, a space and a path.
	names := map[string]string{"M": "modified", "A": "new", "D": "deleted", "??": "untracked"}
	files, records := value.NewDict(), strings.Split(output, "\x00")
	for i := 0; i < len(records) && len(records[i]) > 3; i++ {
		code := strings.TrimSpace(records[i][:2])
		appendAt(files, cmp.Or(names[code], code), records[i][3:])
		if strings.ContainsAny(code, "RC") {
			i++ // the old name of a renamed or copied file
		}
	}
	return files, nil
}

type versionArgs struct {
	AsList bool `arg:"versioninfo=False" doc:"return its parts as a list"`
}

func version(c *function.Call, args versionArgs) (value.Value, error) {
	output, err := systool.Run(c.Ctx, "git", "--version")
	if err != nil {
		return nil, err
	}

	number := cmp.Or(strings.Fields(strings.TrimPrefix(output, "git version"))...)
	if !args.AsList {
		return value.Str(number), nil
	}

	parts := value.NewList()
	for part := range strings.SplitSeq(number, ".") {
		parts.Append(record.Number(part))
	}
	return parts, nil
}
