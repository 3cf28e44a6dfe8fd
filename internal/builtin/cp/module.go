// Package cp lists and copies the file server's files, and takes files from brine cp.
package cp

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the cp module. On a proxy agent, only what reads the file server or fills the cache may run.
var Module = module.Module{Name: "cp", Functions: functions}

var functions = []function.Function{
	{
		Name: "cp.envs", Run: function.Plain(envs), ReadOnly: true, Proxy: function.ProxyAllowed,
		Doc: "List the file server's environments.",
	},
	{
		Name: "cp.list_master", Run: function.With(listFiles), ReadOnly: true, Proxy: function.ProxyAllowed,
		Doc: "List the file server's files.",
	},
	{
		Name: "cp.list_master_dirs", Run: function.With(listDirs), ReadOnly: true, Proxy: function.ProxyAllowed,
		Doc: "List the file server's folders.",
	},
	{
		Name: "cp.list_master_symlinks", Run: function.With(listLinks), ReadOnly: true, Proxy: function.ProxyAllowed,
		Doc: "Return the file server's symbolic links and their targets.",
	},
	{
		Name: "cp.list_states", Run: function.With(listStates), ReadOnly: true, Proxy: function.ProxyAllowed,
		Doc: "List the names of the SLS files.",
	},

	{Name: "cp.hash_file", Run: function.With(hashFile), ReadOnly: true, Doc: "Return a file's digest and its type."},
	{Name: "cp.stat_file", Run: function.With(statFile), ReadOnly: true, Doc: "Return a file's mode."},
	{
		Name: "cp.get_file_str", Run: function.With(getFileStr), ReadOnly: true, Proxy: function.ProxyAllowed,
		Doc: "Return a file's content, or False if it does not exist.",
	},

	{
		Name: "cp.get_file", Run: function.With(getFile),
		Doc: "Copy a file from the file server, and return where it is.",
	},
	{
		Name: "cp.get_dir", Run: function.With(getDir),
		Doc: "Copy a folder from the file server into another, and list what it holds.",
	},
	{Name: "cp.get_template", Run: function.With(getTemplate), Doc: "Render a file, and write the result."},
	{Name: "cp.get_url", Run: function.With(getURL), Doc: "Copy a file from any source."},

	{
		Name: "cp.cache_file", Run: function.With(cacheFile), Proxy: function.ProxyAllowed,
		Doc: "Copy a file to the cache, and return where it is.",
	},
	{
		Name: "cp.cache_files", Run: function.With(cacheFiles), Proxy: function.ProxyAllowed,
		Doc: "Copy several files to the cache, and list where they are.",
	},
	{
		Name: "cp.cache_dir", Run: function.With(cacheDir), Proxy: function.ProxyAllowed,
		Doc: "Copy a folder to the cache, and list its files.\n\nA pattern is a glob, or a regular expression after E@.",
	},
	{
		Name: "cp.cache_master", Run: function.With(cacheMaster),
		Doc: "Copy a whole environment to the cache, and list its files.",
	},
	{
		Name: "cp.cache_local_file", Run: function.With(cacheLocalFile),
		Doc: "Copy a file on this machine to the cache, and return where it is.",
	},
	{Name: "cp.cache_dest", Run: function.With(cacheDest), ReadOnly: true, Doc: "Return where a file would be cached."},
	{
		Name: "cp.is_cached", Run: function.With(isCached), ReadOnly: true,
		Doc: "Return where a file is cached, or an empty text.",
	},
	{
		Name: "cp.list_minion", Run: function.With(listMinion), ReadOnly: true,
		Doc: "List the files that the cp functions have cached.",
	},

	{Name: "cp.recv", Run: function.With(recv), Doc: "Write the files that brine cp sends."},
	{
		Name: "cp.recv_chunked", Run: function.With(recvChunked),
		Doc: "Write one piece of a file that brine cp --chunked sends.",
	},
}
