package git

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// These are the runs of parameters that many functions and states share. Each embeds them in Salt's order.

type cwdArg struct {
	Cwd function.Opt[string] `arg:"cwd" doc:"the repository's absolute path"`
}

type optsArgs struct {
	Opts    value.Value `arg:"opts=" doc:"options of the subcommand, as text or as a list"`
	GitOpts value.Value `arg:"git_opts=" doc:"options of git itself, which go before the subcommand"`
}

type userArgs struct {
	User string           `arg:"user=None" doc:"the user to run git as"`
	_    function.Refused `arg:"password=None"`
}

type identityArg struct {
	Identity []string `arg:"identity=None" doc:"private SSH keys to offer, each a path or a salt:// URL"`
}

type httpsArgs struct {
	HTTPSUser string `arg:"https_user=None" doc:"the user name for an https:// address"`
	HTTPSPass string `arg:"https_pass=None" doc:"the password for an https:// address"`
}

type saltenvArg struct {
	Saltenv string `arg:"saltenv=None" doc:"the environment in which a salt:// identity is found"`
}

type retcodeArg struct {
	IgnoreRetcode function.NoEffect `arg:"ignore_retcode=False" doc:"a failure of git is an error either way"`
}

type encodingArg struct {
	OutputEncoding function.Refused `arg:"output_encoding=None"`
}

// outputArgs end the parameters of most functions.
type outputArgs struct {
	retcodeArg
	encodingArg
}

// fetchOutputArgs end those of a function that may fetch its identity.
type fetchOutputArgs struct {
	retcodeArg
	saltenvArg
	encodingArg
}

func (a cwdArg) cwd() function.Opt[string] { return a.Cwd }
func (a userArgs) user() string            { return a.User }
func (a identityArg) identities() []string { return a.Identity }
func (a saltenvArg) saltenv() string       { return a.Saltenv }

// repoArgs is a struct of arguments that embeds userArgs, and perhaps identityArg and saltenvArg.
type repoArgs interface{ user() string }

func accessOf(args repoArgs) access {
	how := access{user: args.user()}
	if with, ok := args.(interface{ identities() []string }); ok {
		how.identities = with.identities()
	}
	if with, ok := args.(interface{ saltenv() string }); ok {
		how.saltenv = with.saltenv()
	}
	return how
}

// inRepo returns the handler of a function that works in the repository which its cwdArg names, or else in none.
func inRepo[A repoArgs](act func(*repo, A) (value.Value, error), options ...function.Option) function.Handler {
	return function.With(func(c *function.Call, args A) (value.Value, error) {
		var cwd function.Opt[string]
		if with, ok := any(args).(interface{ cwd() function.Opt[string] }); ok {
			cwd = with.cwd()
		}
		if cwd.Set && cwd.Value == "" {
			return nil, function.BadArgument("cwd is empty")
		}

		r, err := openRepo(c, cwd.Value, accessOf(args))
		if err != nil {
			return nil, err
		}
		defer r.close()
		return act(r, args)
	}, options...)
}

// run runs git with git_opts before the subcommand, and opts before the operands.
func (a optsArgs) run(r *repo, subcommand string, operands ...string) (string, error) {
	general, err := file.Words(a.GitOpts)
	if err != nil {
		return "", err
	}
	own, err := file.Words(a.Opts)
	if err != nil {
		return "", err
	}
	return r.git(slices.Concat(general, strings.Fields(subcommand), own, operands)...)
}

// runOn is run for a subcommand whose operands are flags and then names. Empty ones are left out.
func (a optsArgs) runOn(r *repo, subcommand string, flags []string, names ...string) (string, error) {
	if err := checkNames(names...); err != nil {
		return "", err
	}
	return a.run(r, subcommand, slices.Concat(flags, nonEmpty(names...))...)
}

// checkNames refuses names that git would take for options.
func checkNames(names ...string) error {
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		return function.BadArgument("an address, or the name of a revision, branch or remote, cannot start with a dash")
	}
	return nil
}

func nonEmpty(words ...string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "" })
}

// flag returns a flag if it is wanted.
func flag(name string, wanted bool) []string {
	if !wanted {
		return nil
	}
	return []string{name}
}

// option returns an option with its text, unless that is empty.
func option(name, text string) []string { return flag(name+"="+text, text != "") }

// printed returns what git printed as a function's result.
func printed(output string, err error) (value.Value, error) { return value.Str(output), err }

func appendAt(lists *value.Dict, key, text string) {
	if list, ok := lists.At(key).(*value.List); ok {
		list.Append(value.Str(text))
	} else {
		lists.Set(key, value.NewList(value.Str(text)))
	}
}
