// Package cp lists and copies the file server's files, and takes files from brine cp.
package cp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

const (
	pathParams = "path:str, saltenv:str=None"
	listParams = "saltenv:str=None, prefix:str=''"
	copyParams = "template:str=None, ~gzip=None(the copy is the same however it travels), " +
		"*, pillar:dict=None, pillarenv:str=None, **kwargs"
)

var functions = []function.Function{
	{Name: "cp.envs", ReadOnly: true, OldRun: envs, Doc: "List the file server's environments."},
	{Name: "cp.list_master", Params: listParams, ReadOnly: true, OldRun: listing(listFiles), Doc: "List the file server's files."},
	{Name: "cp.list_master_dirs", Params: listParams, ReadOnly: true, OldRun: listing(listDirs), Doc: "List the file server's folders."},
	{Name: "cp.list_master_symlinks", Params: listParams, ReadOnly: true, OldRun: listing(listLinks), Doc: "Return the file server's symbolic links and their targets."},
	{Name: "cp.list_states", Params: "saltenv:str=None", ReadOnly: true, OldRun: listing(listStates), Doc: "List the names of the SLS files."},
	{Name: "cp.hash_file", Params: pathParams, ReadOnly: true, OldRun: withSource(value.Str(""), hashFile), Doc: "Return a file's digest and its type."},
	{Name: "cp.stat_file", Params: pathParams + ", octal:bool=True", ReadOnly: true, OldRun: withSource(value.None, statFile), Doc: "Return a file's mode."},
	{Name: "cp.get_file_str", Params: pathParams, ReadOnly: true, OldRun: withSource(value.False, content), Doc: "Return a file's content, or False if it does not exist."},

	{Name: "cp.get_file", Params: "path:str, dest:str, saltenv:str=None, makedirs:bool=False, " + copyParams, OldRun: getFile,
		Doc: "Copy a file from the file server, and return where it is.\n\nWith template, path and dest are rendered, and the content is not."},
	{Name: "cp.get_dir", Params: "path:str, dest:str, saltenv:str=None, " + copyParams, OldRun: getDir, Doc: "Copy a folder from the file server into another, and list what it holds."},
	{Name: "cp.get_template", Params: "path:str, dest:str, template:str='jinja', saltenv:str=None, makedirs:bool=False, **kwargs(become variables of the template)", OldRun: withSource(value.Str(""), getTemplate),
		Doc: "Render a file, and write the result."},
	{Name: "cp.get_url", Params: "path:str, dest:str='', saltenv:str=None, makedirs:bool=False, source_hash:str=None", OldRun: withSource(value.False, getURL),
		Doc: "Copy a file from any source.\n\nWithout dest it goes to the cache, and with dest=None its content is returned."},

	{Name: "cp.cache_file", Params: pathParams + ", source_hash:str=None, verify_ssl:bool=True, use_etag:bool=False", OldRun: withSource(value.False, cacheFile), Doc: "Copy a file to the cache, and return where it is."},
	{Name: "cp.cache_files", Params: "paths:list, saltenv:str=None", OldRun: cacheFiles, Doc: "Copy several files to the cache, and list where they are."},
	{Name: "cp.cache_dir", Params: pathParams + ", include_empty:bool=False, include_pat:list=None, exclude_pat:list=None", OldRun: cacheDir,
		Doc: "Copy a folder to the cache, and list its files.\n\nA pattern is a glob, or a regular expression after E@."},
	{Name: "cp.cache_master", Params: "saltenv:str=None", OldRun: cacheMaster, Doc: "Copy a whole environment to the cache, and list its files."},
	{Name: "cp.cache_local_file", Params: "path:str", OldRun: withSource(value.Str(""), cacheLocalFile), Doc: "Copy a file on this machine to the cache, and return where it is."},
	{Name: "cp.cache_dest", Params: "url:str, saltenv:str=None", ReadOnly: true, OldRun: cacheDest, Doc: "Return where a file would be cached."},
	{Name: "cp.is_cached", Params: pathParams, ReadOnly: true, OldRun: isCached, Doc: "Return where a file is cached, or an empty text."},
	{Name: "cp.list_minion", Params: "saltenv:str=None", ReadOnly: true, OldRun: listMinion, Doc: "List the files that the cp functions have cached."},

	{Name: "cp.recv", Params: "files:dict, dest:str", OldRun: recv, Doc: "Write the files that brine cp sends."},
	{Name: "cp.recv_chunked", Params: "dest:str, chunk:str, append:bool=False, compressed:bool=True, mode:int=None", OldRun: recvChunked, Doc: "Write one piece of a file that brine cp --chunked sends."},
}

func envs(c *function.Call) (value.Value, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}
	return value.StrList(tree.EnvNames()), nil
}

func listing(list func(env *fileserver.Environment, prefix string) value.Value) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		tree, err := c.Files()
		if err != nil {
			return nil, err
		}
		var prefix string
		if c.Declares("prefix") {
			prefix = strings.Trim(c.Str("prefix"), "/")
		}

		env := tree.Env(c.Saltenv(c.Str("saltenv")))
		if err := env.CheckListing(prefix); err != nil {
			return nil, err
		}
		return list(env, prefix), nil
	}
}

func listFiles(env *fileserver.Environment, prefix string) value.Value {
	paths := value.NewList()
	for _, file := range env.Files {
		if strings.HasPrefix(file.Path, prefix) {
			paths.Append(value.Str(file.Path))
		}
	}
	return paths
}

func listDirs(env *fileserver.Environment, prefix string) value.Value {
	paths := value.NewList()
	for _, dir := range env.Dirs {
		if strings.HasPrefix(dir, prefix) {
			paths.Append(value.Str(dir))
		}
	}
	return paths
}

func listLinks(env *fileserver.Environment, prefix string) value.Value {
	targets := value.NewDict()
	for _, link := range env.Links {
		if strings.HasPrefix(link.Path, prefix) {
			targets.Set(link.Path, value.Str(link.Target))
		}
	}
	return targets
}

func listStates(env *fileserver.Environment, _ string) value.Value {
	return value.StrList(render.ListSLS(env))
}

// find returns nil, and sets the retcode, for a file that the file server or this machine lacks.
func find(c *function.Call, source string) (file *fetch.File, err error) {
	request := fetch.Request{URL: source}
	if c.Declares("saltenv") {
		request.Saltenv = c.Str("saltenv")
	}
	if c.Declares("verify_ssl") {
		request.Insecure, request.UseETag = c.Has("verify_ssl") && !c.Bool("verify_ssl"), c.Bool("use_etag")
	}
	if c.Declares("source_hash") && c.Str("source_hash") != "" {
		request.Hash, err = fetch.ParseHash(c.Str("source_hash"))
		if err != nil {
			return nil, fmt.Errorf("source_hash: %w", err)
		}
	}

	file, err = fetch.Get(c, request)
	if errors.Is(err, fs.ErrNotExist) && !fetch.IsRemote(source) {
		c.Retcode = function.RetcodeSoftFailure
		return nil, nil
	}
	return file, err
}

// withSource finds the file that the path argument names. Salt's functions
// each have their own way to say that there is none.
func withSource(missing value.Value, use func(*function.Call, *fetch.File) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		file, err := find(c, c.Str("path"))
		if file == nil {
			return missing, err
		}
		return use(c, file)
	}
}

func hashFile(c *function.Call, file *fetch.File) (value.Value, error) {
	configured, _ := c.Env.Opts.At("hash_type").(value.Str)
	hashType := strings.ToLower(cmp.Or(string(configured), "sha256"))
	sum, err := file.Sum(hashType)
	return value.NewDict().Set("hash_type", value.Str(hashType)).Set("hsum", value.Str(sum)), err
}

func statFile(c *function.Call, file *fetch.File) (value.Value, error) {
	const regularFile = 0o100000
	if c.Bool("octal") {
		return value.Str(fmt.Sprintf("%04o", file.Mode)), nil
	}
	return value.Int(regularFile | file.Mode), nil
}

func content(_ *function.Call, file *fetch.File) (value.Value, error) {
	data, err := file.Bytes()
	if !utf8.Valid(data) {
		return value.Bytes(data), err
	}
	return value.Str(data), err
}
