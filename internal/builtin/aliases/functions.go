package aliases

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "aliases.list_aliases", Run: function.Plain(list), ReadOnly: true, Outputter: "yaml",
		Doc: "Return the mail aliases in /etc/aliases, or in the file that the option aliases.file names.",
	},
	{
		Name: "aliases.get_target", Run: function.With(getTarget), ReadOnly: true, Outputter: "txt",
		Doc: "Return an alias's target, or an empty text.",
	},
	{
		Name: "aliases.has_target", Run: function.With(hasTarget), ReadOnly: true, Outputter: "txt",
		Doc: "Return whether an alias has exactly this target.",
	},
	{
		Name: "aliases.set_target", Run: function.With(setTarget), Outputter: "txt",
		Doc: "Set an alias's target, and run newaliases if it is installed.",
	},
	{
		Name: "aliases.rm_alias", Run: function.With(remove), Outputter: "txt",
		Doc: "Remove an alias, and run newaliases if it is installed.",
	},
}

type aliasArgs struct {
	Alias string `arg:"alias" doc:"the name to which mail is sent"`
}

type targetArgs struct {
	aliasArgs
	Target []string `arg:"target" doc:"where its mail goes: one recipient, or a list"`
}

// checkedTarget returns the target as the file has it, and refuses an entry that would not read back.
func (args targetArgs) checkedTarget() (string, error) {
	target := strings.TrimSpace(strings.Join(args.Target, ", "))
	if _, comment := cutComment(target); target == "" || comment != "" {
		return "", function.BadArgument("target cannot be empty, or hold a comment")
	}
	if strings.Contains(args.Alias, ":") {
		return "", function.BadArgument("an alias cannot hold a colon")
	}
	return target, cmp.Or(function.CheckWords("an alias", args.Alias), function.CheckLine("target", target))
}

func list(c *function.Call) (value.Value, error) { return readTargets(c) }

func getTarget(c *function.Call, args aliasArgs) (value.Value, error) {
	targets, err := readTargets(c)
	if err != nil {
		return value.None, err
	}

	if target, found := targets.Get(args.Alias); found {
		return target, nil
	}
	return value.Str(""), nil
}

func hasTarget(c *function.Call, args targetArgs) (value.Value, error) {
	wanted, err := args.checkedTarget()
	if err != nil {
		return value.None, err
	}

	target, err := getTarget(c, args.aliasArgs)
	return value.Bool(target == value.Str(wanted)), err
}

func setTarget(c *function.Call, args targetArgs) (value.Value, error) {
	target, err := args.checkedTarget()
	if err != nil {
		return value.None, err
	}
	return value.True, store(c, args.Alias, target)
}

func remove(c *function.Call, args aliasArgs) (value.Value, error) {
	return value.True, store(c, args.Alias, "")
}
