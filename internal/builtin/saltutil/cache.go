package saltutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// cacheFunctions read and trim the returns that cache_jobs keeps.
var cacheFunctions = []function.Function{
	{
		Name: "saltutil.find_cached_job", Where: function.OnlyInAgent, ReadOnly: true, Run: function.With(findCachedJob),
		Doc: "Return what cache_jobs kept of a finished job.",
	},
	{
		Name: "saltutil.clear_job_cache", Where: function.OnlyInAgent, Run: function.With(clearJobCache),
		Doc: "Remove the cached returns that are older than a number of hours.",
	},
}

func jobCacheDir(env *function.Env) string { return filepath.Join(env.CacheDir, "minion_jobs") }

// CacheJob keeps a return for saltutil.find_cached_job.
func CacheJob(env *function.Env, jid string, ret *value.Dict) error {
	data, err := value.EncodeCBOR(ret)
	if err != nil {
		return err
	}

	if err := os.MkdirAll(jobCacheDir(env), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(jobCacheDir(env), jid), data, 0o600)
}

func findCachedJob(c *function.Call, a jidArgs) (value.Value, error) {
	jid := a.JID
	if jid == "" || strings.Trim(jid, "0123456789") != "" {
		return nil, function.BadArgument("argument 'jid' must be a job's id, which is all digits")
	}

	data, err := os.ReadFile(filepath.Join(jobCacheDir(c.Env), jid))
	switch {
	case err == nil:
		return value.DecodeCBOR(data)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}

	c.Retcode = function.RetcodeSoftFailure
	if c.Env.Settings.CacheJobs {
		return value.Str("Job " + jid + " was not found in the local jobs cache"), nil
	}
	return value.Str("Job " + jid + " was not found in the local jobs cache, and cache_jobs is off"), nil
}

type clearCacheArgs struct {
	Hours float64 `arg:"hours=24" doc:"how old a return must be"`
}

func clearJobCache(c *function.Call, a clearCacheArgs) (value.Value, error) {
	entries, err := os.ReadDir(jobCacheDir(c.Env))
	if errors.Is(err, fs.ErrNotExist) {
		return value.True, nil
	}

	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()).Hours() > a.Hours {
			err = errors.Join(err, os.Remove(filepath.Join(jobCacheDir(c.Env), entry.Name())))
		}
	}
	return value.True, err
}
