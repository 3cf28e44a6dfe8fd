// Package localcall holds what `brine call` and agent.Call pass to each other. It is no part of the public API.
package localcall

import (
	"time"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Options say how the function is run.
type Options struct {
	// Local does as file_client: local, which uses no controller without use_master_when_local.
	Local bool
	// Unreported keeps the return out of the mesh's history.
	Unreported bool
	// ProxyID, if not empty, runs the function as that proxy agent.
	ProxyID string
	// ModuleDirs are searched after those of the setting module_dirs.
	ModuleDirs []string
	// Timeout is how long to wait for a controller that is out of reach. Zero means a second.
	Timeout time.Duration
	// Terse logs the warnings about settings that change no result only at the level info, since Salt has none.
	Terse bool
	// Opts is a mapping in JSON, or empty. Templates find its keys in opts, and they change no setting.
	Opts string
	// Show, if not nil, gets the result as soon as it is known, before it is sent.
	Show func(Result)
}

// Result is how the function ended.
type Result struct {
	jobs.Result
	JID jobs.ID
	// Local says that no controller was in use.
	Local bool
	// Broke says that the function did not run to its end, and that Value says why.
	Broke bool
}
