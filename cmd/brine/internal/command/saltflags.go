package command

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// An unusedFlag is one of Salt's that brine does not act on.
type unusedFlag struct {
	// names and commands are separated by spaces.
	names, commands string
	takesValue      bool
	// One of these is set: the reason why the flag changes no result, or what to do without it.
	inert, refusal string
}

const (
	keysAreBrines = "an agent makes its own key; enrol it unattended with a token from `brine token`"
	noSignatures  = "agents check the controller by its CA; give them brine_finger, from `brine key -f master.pub`"
	noProfiles    = "brine has no Python to profile"
)

// unusedFlags completes the flags of Salt 3006's commands. Each needs a mention in docs/commands.md.
var unusedFlags = []unusedFlag{
	{names: "hard-crash", commands: "exec call run key cp", inert: "brine has no traceback to show"},
	{names: "refresh-grains-cache", commands: "call", inert: "grains are always collected afresh"},
	{names: "skip-grains", commands: "run", inert: "a controller collects its grains only if a runner reads them"},
	{names: "no-compression n", commands: "cp", inert: "pieces are never compressed"},
	{names: "rotate-aes-key", commands: "key", takesValue: true, inert: "agents share no key"},
	{names: "user u", commands: "key", takesValue: true, inert: "the controller stores the keys"},

	{names: "range R", commands: "exec cp", refusal: "brine asks no range server; list the ids with -L"},
	{names: "hosts H", commands: "exec cp", refusal: "list the agents with `brine key -L`"},
	{names: "jid", commands: "run", takesValue: true, refusal: "a controller gives each job its id; --async prints it"},
	{names: "enable-profiling", commands: "call run", refusal: noProfiles},
	{names: "profiling-path", commands: "call run", takesValue: true, refusal: noProfiles},
	{names: "preserve-minions", commands: "key", takesValue: true,
		refusal: "an agent's grains and mine data go with its key"},
	{names: "gen-keys", commands: "key", takesValue: true, refusal: keysAreBrines},
	{names: "gen-keys-dir", commands: "key", takesValue: true, refusal: keysAreBrines},
	{names: "keysize", commands: "key", takesValue: true, refusal: keysAreBrines},
	{names: "gen-signature", commands: "key", refusal: noSignatures},
	{names: "auto-create", commands: "key", refusal: noSignatures},
	{names: "priv", commands: "key", takesValue: true, refusal: noSignatures},
	{names: "pub", commands: "key", takesValue: true, refusal: noSignatures},
	{names: "signature-path", commands: "key", takesValue: true, refusal: noSignatures},
}

// addSaltFlags adds the flags that a command has only because Salt's command has them.
func addSaltFlags(command *cli.Command) {
	command.Flags = append(command.Flags, textFlag("saltfile", "take options from `FILE`, and not from ./Saltfile"))
	for _, unused := range unusedFlags {
		if slices.Contains(strings.Fields(unused.commands), command.Name) {
			command.Flags = append(command.Flags, unused.flag())
		}
	}
}

// flag returns a hidden flag that fails if it is refused, and otherwise does nothing.
func (u unusedFlag) flag() cli.Flag {
	names := strings.Fields(u.names)
	refuse := func() error {
		if u.refusal == "" {
			return nil
		}
		return usageError("--%s is not supported: %s", names[0], u.refusal)
	}

	if u.takesValue {
		action := func(*cli.Context, string) error { return refuse() }
		return &cli.StringFlag{Name: names[0], Aliases: names[1:], Hidden: true, Action: action}
	}
	action := func(*cli.Context, bool) error { return refuse() }
	return &cli.BoolFlag{Name: names[0], Aliases: names[1:], Hidden: true, Action: action}
}
