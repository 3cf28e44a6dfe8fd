package state

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// sessionArguments are those of any function that compiles states.
type sessionArguments interface {
	testMode() function.Opt[bool]
	options() sessionOptions
}

// runArguments are those of a function that runs the states too.
type runArguments interface {
	sessionArguments
	queueing() queueArgs
}

type testArg struct {
	Test function.Opt[bool] `arg:"test=None" doc:"only report what would change; None follows the test setting"`
}

func (a testArg) testMode() function.Opt[bool] { return a.Test }

// sessionOptions are the keywords that every function takes.
type sessionOptions struct {
	Saltenv     function.Opt[string] `arg:"saltenv=None" doc:"the environment of the state tree"`
	Pillarenv   function.Opt[string] `arg:"pillarenv=None" doc:"the only environment to compile the pillar from"`
	Pillar      value.Value          `arg:"pillar=None" doc:"a dictionary to lay over the pillar, for this call alone"`
	Cipher      function.Opt[string] `arg:"pillar_enc=None" doc:"gpg, if that dictionary or values in it are encrypted"`
	Mock        bool                 `arg:"mock=False" doc:"call no state function, and report each state as a success"`
	Terse       bool                 `arg:"terse=False" doc:"leave out the states that succeeded without changes"`
	StateEvents function.Opt[bool]   `arg:"state_events=None" doc:"send an event as each state ends; None follows the setting"`

	_ function.Refused `arg:"localconfig=None"`
	// Salt drops env, and then uses the wrong environment.
	_ function.Refused  `arg:"env=None"`
	_ function.Refused  `arg:"cache=None"`
	_ function.Refused  `arg:"force=False"`
	_ function.NoEffect `arg:"cache_name=None" doc:"no compiled states are kept"`
	_ function.NoEffect `arg:"orchestration_jid=None" doc:"a step's job is tied to its orchestration anyway"`
}

func (o sessionOptions) options() sessionOptions { return o }

type queueArgs struct {
	Queue      value.Value `arg:"queue=None" doc:"True waits for other runs, and a number only while fewer than that are running or waiting; None follows state_queue"`
	_          function.KeywordsOnly
	Concurrent bool `arg:"concurrent=False" doc:"run at once, beside any other run"`
}

func (a queueArgs) queueing() queueArgs { return a }

// runArgs end the arguments of most functions that run states.
type runArgs struct {
	testArg
	queueArgs
	sessionOptions
}

// queueFirstArgs are runArgs for the functions that take test only as a keyword.
type queueFirstArgs struct {
	queueArgs
	sessionOptions
	testArg
	_ function.IgnoredKeywords
}

type modsArg struct {
	Mods value.Value `arg:"mods" doc:"the SLS names, in a list or between commas"`
}

// split reads a list, one dictionary, or text with commas between the items.
func split(v value.Value) []value.Value {
	_, isDict := v.(*value.Dict)
	if _, isList := value.Sequence(v); isList || isDict {
		return value.Items(v)
	}
	return value.StrList(value.CommaTexts(v)).Items
}

// names is split for items that are all text.
func names(v value.Value) []string { return value.Texts(value.NewList(split(v)...)) }
