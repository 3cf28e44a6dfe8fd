package saltutil

import "github.com/brinemesh/brine/internal/function"

// EventRunnerArgs are the arguments of the runner state.event, which a controller declares and the command line runs.
type EventRunnerArgs struct {
	Tagmatch string            `arg:"tagmatch=*" doc:"a glob for the tags to print"`
	Count    int               `arg:"count=-1" doc:"stop after this many events; never if negative"`
	Quiet    bool              `arg:"quiet=False" doc:"print nothing, and only wait"`
	_        function.NoEffect `arg:"sock_dir=None" doc:"events come from the mesh, not from a socket"`
	Pretty   bool              `arg:"pretty=False" doc:"indent each event's data"`
	_        function.Refused  `arg:"node=master"`
}
