package git

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

type pathArgs struct {
	cwdArg
	Filename string `arg:"filename" doc:"the file or folder, relative to cwd"`
	optsArgs
	userArgs
	outputArgs
}

func add(r *repo, args pathArgs) (value.Value, error) {
	return printed(args.run(r, "add --verbose", nonEmpty("--", args.Filename)...))
}

func remove(r *repo, args pathArgs) (value.Value, error) {
	return printed(args.run(r, "rm", nonEmpty("--", args.Filename)...))
}

type branchArgs struct {
	cwdArg
	Name string `arg:"name=None" doc:"the branch"`
	optsArgs
	userArgs
	outputArgs
}

func changeBranch(r *repo, args branchArgs) (value.Value, error) {
	_, err := args.runOn(r, "branch", nil, args.Name)
	return value.True, err
}

type checkoutArgs struct {
	cwdArg
	Rev   string `arg:"rev=None" doc:"the branch, tag or commit"`
	Force bool   `arg:"force=False" doc:"drop local edits"`
	optsArgs
	userArgs
	outputArgs
}

func checkout(r *repo, args checkoutArgs) (value.Value, error) {
	// Without either, git does nothing and succeeds.
	if args.Rev == "" && !value.Truth(args.Opts) {
		return nil, function.BadArgument("it needs rev, or a new branch in opts")
	}
	return printed(args.runOn(r.withRemarks(), "checkout", flag("--force", args.Force), args.Rev))
}

type commitArgs struct {
	cwdArg
	Message string `arg:"message" doc:"the commit's message"`
	optsArgs
	userArgs
	Filename string `arg:"filename=None" doc:"the one file to commit, in place of the index"`
	outputArgs
}

func commit(r *repo, args commitArgs) (value.Value, error) {
	return printed(args.run(r, "commit", append(option("--message", args.Message), nonEmpty("--", args.Filename)...)...))
}

type discardArgs struct {
	cwdArg
	Path string `arg:"path=." doc:"the file or folder, relative to cwd"`
	userArgs
	outputArgs
}

func discard(r *repo, args discardArgs) (value.Value, error) {
	return printed(r.withRemarks().git(nonEmpty("checkout", "--", args.Path)...))
}

// initOptions are those of a new repository.
type initOptions struct {
	Template       string      `arg:"template=None" doc:"a folder whose files git copies into the new repository"`
	SeparateGitDir string      `arg:"separate_git_dir=None" doc:"where to keep the repository's data, in place of .git"`
	Shared         value.Value `arg:"shared=None" doc:"who else may use it: True, group, all or a mode in octal"`
}

// operands returns those of git init.
func (o initOptions) operands(dir string, bare bool) []string {
	words := slices.Concat(
		flag("--bare", bare), option("--template", o.Template), option("--separate-git-dir", o.SeparateGitDir))

	if !value.IsNone(o.Shared) {
		text := strings.ToLower(value.Text(o.Shared))
		if _, isNumber := o.Shared.(value.Int); isNumber {
			text = "0" + text // a mode, whose zero YAML has dropped
		}
		words = append(words, "--shared="+text)
	}
	return append(words, "--", dir)
}

type initArgs struct {
	cwdArg
	Bare bool `arg:"bare=False" doc:"make it without a work tree"`
	initOptions
	optsArgs
	userArgs
	outputArgs
}

func initRepo(r *repo, args initArgs) (value.Value, error) {
	return printed(args.run(r.outside(), "init", args.operands(r.dir, args.Bare)...))
}

type mergeArgs struct {
	cwdArg
	Rev string `arg:"rev=None" doc:"the revision to merge; by default the branch's upstream"`
	optsArgs
	userArgs
	identityArg
	outputArgs
}

func merge(r *repo, args mergeArgs) (value.Value, error) {
	return printed(args.runOn(r, "merge", nil, args.Rev))
}

type rebaseArgs struct {
	cwdArg
	Rev string `arg:"rev=master" doc:"the new base, which the branch to rebase may follow after a space"`
	optsArgs
	userArgs
	outputArgs
}

func rebase(r *repo, args rebaseArgs) (value.Value, error) {
	return printed(args.runOn(r, "rebase", nil, strings.Fields(args.Rev)...))
}

type resetArgs struct {
	cwdArg
	optsArgs
	userArgs
	identityArg
	outputArgs
}

func reset(r *repo, args resetArgs) (value.Value, error) {
	return printed(args.run(r, "reset"))
}

type stashArgs struct {
	cwdArg
	Action string `arg:"action=save" doc:"the action, such as save, pop or list"`
	optsArgs
	userArgs
	outputArgs
}

func stash(r *repo, args stashArgs) (value.Value, error) {
	return printed(args.run(r, "stash "+args.Action))
}

type submoduleArgs struct {
	cwdArg
	Command string `arg:"command" doc:"the command, such as update or status"`
	optsArgs
	userArgs
	identityArg
	fetchOutputArgs
}

func submodule(r *repo, args submoduleArgs) (value.Value, error) {
	return printed(args.run(r, "submodule "+args.Command))
}

type symbolicRefArgs struct {
	cwdArg
	Ref   string `arg:"ref" doc:"the symbolic ref, such as HEAD"`
	Value string `arg:"value=None" doc:"the ref that it is to point to"`
	optsArgs
	userArgs
	outputArgs
}

func symbolicRef(r *repo, args symbolicRefArgs) (value.Value, error) {
	return printed(args.runOn(r, "symbolic-ref", nil, args.Ref, args.Value))
}

type tagArgs struct {
	cwdArg
	Name    string `arg:"name" doc:"the tag"`
	Ref     string `arg:"ref=HEAD" doc:"the revision to tag"`
	Message string `arg:"message=None" doc:"a message, which makes it an annotated tag"`
	optsArgs
	userArgs
	outputArgs
}

func tag(r *repo, args tagArgs) (value.Value, error) {
	own, err := file.Words(args.Opts)
	if err != nil {
		return nil, err
	}

	if slices.Contains(own, "-d") || slices.Contains(own, "--delete") {
		return printed(args.runOn(r.withRemarks(), "tag", nil, args.Name))
	}
	return printed(args.runOn(r.withRemarks(), "tag", option("--message", args.Message), args.Name, args.Ref))
}
