package worker

import (
	"io/fs"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// Version names the protocol. Raise it with any change to this file: both sides must have the same. They can differ
// only where the worker is started by its path, as under sudo after an upgrade.
const Version = 1

// What the agent sends. It asks start once, then call for each of the job's functions, then perform if the job has
// deferred an action, and finish last. The notes may come at any time.
const (
	askStart   request[startMessage, nothing]      = "start"
	askCall    request[callMessage, resultMessage] = "call"
	askPerform request[int, nothing]               = "perform" // takes the Number of an actionMessage
	askFinish  request[nothing, nothing]           = "finish"

	noteSignal note[int]    = "signal" // for the job's commands
	noteKill   note[string] = "kill"   // says why
)

// What a worker asks, during a call.
const (
	askManifest request[nothing, *fileserver.Manifest] = "manifest"
	askContent  request[contentMessage, []byte]        = "content"
	askTops     request[runSettings, dict]             = "tops"

	askPillar        request[nothing, pillarMessage]        = "pillar"
	askCompilePillar request[compileMessage, pillarMessage] = "compile pillar"
	askRefreshPillar request[nothing, nothing]              = "refresh pillar"

	askRefreshGrains request[nothing, dict]           = "refresh grains"
	askStaticGrains  request[nothing, dict]           = "static grains"
	askSwapGrains    request[swapMessage, swapAnswer] = "swap static grains"

	askMinePut    request[minePutMessage, nothing] = "put in mine"
	askMineDelete request[string, nothing]         = "delete from mine"
	askMineGet    request[mineGetMessage, dict]    = "get from mine"

	askSendEvent   request[eventMessage, nothing]    = "send event"
	askFireLocally request[eventMessage, nothing]    = "fire locally"
	askReturners   request[returnerMessage, nothing] = "pass to returners"

	askSync   request[function.SyncRequest, function.Synced] = "sync"
	askReload request[nothing, nothing]                      = "reload extensions"
	askExport request[exportMessage, nothing]                = "export variables"

	// askAgentCall runs a function that is OnlyInAgent.
	// That is how a job reaches the schedule, the beacons and other jobs.
	askAgentCall request[callMessage, agentCallAnswer] = "call in agent"

	askDeviceSettings  request[nothing, dict]                        = "device settings"
	askDeviceFunctions request[nothing, []string]                    = "device functions"
	askDeviceCall      request[callMessage, data]                    = "device call"
	askDeviceRun       request[deviceCommandMessage, process.Result] = "device run"
)

// What a worker tells.
const (
	noteOutput   note[[]byte]          = "output"
	noteProgress note[progressMessage] = "progress"
	noteYield    note[progressMessage] = "yield"
	noteLog      note[[]byte]          = "log" // one of zerolog's records, in JSON
	noteAction   note[actionMessage]   = "action"
	// noteCommand is also all that an agent tells its guard.
	noteCommand note[commandMessage] = "command"
)

// noteCancel, from either side, withdraws the request with a number. No answer is awaited any more.
const noteCancel note[uint64] = "cancel"

type nothing struct{}

// startMessage holds all that a worker would otherwise have to read or collect.
type startMessage struct {
	AgentID      string
	Opts, Grains dict
	Rules        Rules
	// LogLevel is the least of zerolog's levels that the agent logs.
	LogLevel int8

	// CacheDir is the agent's cache, if the worker may use it. Otherwise it is empty, and the worker has its own.
	CacheDir string
	// AgentPID is zero unless the agent is on the worker's machine.
	AgentPID int

	JobID       string
	Description dict
	// Variables are NAME=value entries for each command of the job.
	Variables []string

	// Has says which of its optional parts the job has in the agent.
	Has struct {
		Events, Live, Progress, Yield, AfterReturn, Shutdown bool
	}
}

type callMessage struct {
	Function string
	Args     data
	Kwargs   dict
	// Direct is that of a function.Call.
	Direct bool
	// Settings is set only in a worker's request.
	Settings runSettings
}

// runSettings are the settings that a state run replaces for all that it calls.
type runSettings struct{ Test, Saltenv, Pillarenv data }

func runSettingsOf(c *function.Call) runSettings {
	opts := c.Env.Settings.Opts
	return runSettings{
		Test: data{opts.At("test")}, Saltenv: data{opts.At("saltenv")}, Pillarenv: data{opts.At("pillarenv")},
	}
}

func (s runSettings) overlay() function.Overlay {
	opts := value.NewDict().Set("test", s.Test.V).Set("saltenv", s.Saltenv.V).Set("pillarenv", s.Pillarenv.V)
	return function.Overlay{Opts: opts}
}

func newCallMessage(name string, args []value.Value, kwargs *value.Dict) callMessage {
	return callMessage{Function: name, Args: data{value.NewList(args...)}, Kwargs: dict{kwargs}}
}

func (m callMessage) arguments() []value.Value { return value.Items(m.Args.V) }

// resultMessage is a function.Result, with what the function has noted on its job.
type resultMessage struct {
	// Value is in CBOR.
	Value     []byte
	Retcode   int
	Outputter string
	Fault     *fault

	RanCommand, MayRestart bool
}

type agentCallAnswer struct {
	Value    data
	Retcode  int
	Warnings []string
}

type contentMessage struct {
	Hash   string
	Offset int64
	Limit  int
}

type compileMessage struct {
	Saltenv, Pillarenv string
	Override           dict
}

// pillarMessage holds a broken pillar as function.PillarError.Data has it.
type pillarMessage struct {
	Pillar dict
	// Secrets are the parts of it that must be masked, for a worker that does not get all the agent's secrets.
	Secrets []string
}

// swapMessage replaces what the grains file holds, if that is still Before.
type swapMessage struct{ Before, After dict }

// swapAnswer holds all the new grains after a swap, and otherwise what the file holds now.
type swapAnswer struct {
	Swapped bool
	Grains  dict
}

type minePutMessage struct {
	Entries map[string]mineEntry
	Replace bool
}

type mineEntry struct {
	Data  data
	Allow *targeting.Target
}

type mineGetMessage struct {
	Target targeting.Target
	Names  []string
}

type eventMessage struct {
	Tag  string
	Data data
}

type returnerMessage struct {
	Returners, Function string
	Answer              data
}

type exportMessage struct {
	Set   map[string]string
	Unset []string
}

// deviceCommandMessage is a function.DeviceCommand. Its output is live in the agent, if it is Followed.
type deviceCommandMessage struct {
	Args, Env                            []string
	Shell, Script, Line, Dir, PathPrefix string
	Umask                                *fs.FileMode
	Stdin                                []byte
	Timeout                              time.Duration
	ExactEnv, MergeStderr, Followed      bool
}

type progressMessage struct {
	Step int
	Data dict
}

// actionMessage is a function.DeferredAction, whose code stays in the worker.
type actionMessage struct {
	// Number is zero for an action that has nothing to perform.
	Number   int
	What     string
	Restarts bool
	Delay    time.Duration
	// Shutdown tells Job.Shutdown from Job.AfterReturn.
	Shutdown bool
}

type commandMessage struct {
	Command process.Handle
	Running bool
}

// data carries a value in its own CBOR, which keeps the order of keys. Nil arrives as None.
type data struct{ V value.Value }

// MarshalBinary implements encoding.BinaryMarshaler.
func (d data) MarshalBinary() ([]byte, error) {
	if d.V == nil {
		return nil, nil
	}
	return value.EncodeCBOR(d.V)
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (d *data) UnmarshalBinary(encoded []byte) (err error) {
	d.V, err = value.DecodeCBOR(encoded)
	return err
}

// dict does the same for a dictionary. Nil stays nil.
type dict struct{ V *value.Dict }

// MarshalBinary implements encoding.BinaryMarshaler.
func (d dict) MarshalBinary() ([]byte, error) {
	if d.V == nil {
		return nil, nil
	}
	return value.EncodeCBOR(d.V)
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (d *dict) UnmarshalBinary(encoded []byte) (err error) {
	if len(encoded) > 0 {
		d.V, err = value.DecodeCBORDict(encoded)
	}
	return err
}
