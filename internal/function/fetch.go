package function

import "github.com/brinemesh/brine/internal/files/fetch"

// FetchScope makes a Call a fetch.Caller.
func (c *Call) FetchScope() fetch.Scope {
	return fetch.Scope{Ctx: c.Ctx, CacheDir: c.Env.CacheDir, Settings: c.Env.Settings.Opts, OnProxy: c.OnDevice()}
}
