package archive

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// toolCall is a call of a function that only runs a program.
type toolCall struct {
	program
	templateArg
	trimArg
	// paths holds the archive, and the folder to extract into if there is one.
	paths []string
}

func (t toolCall) output(c *function.Call) (value.Value, error) {
	var err error
	t.words, err = t.render(c, t.words...)
	if err != nil {
		return nil, err
	}
	if err := t.checkPaths(c); err != nil {
		return nil, err
	}

	t.mergeStderr = true
	lines, err := t.run(c.Ctx)
	if t.TrimOutput != nil {
		lines = t.trim(lines, true)
	}
	return value.StrList(lines), err
}

// checkPaths refuses the paths on which the program, unless it runs as that user, would follow a user's link.
func (t toolCall) checkPaths(c *function.Call) error {
	if t.user != "" {
		return nil
	}
	paths, err := t.render(c, append(t.paths, t.cwd)...)
	if err != nil {
		return err
	}

	base := cmp.Or(t.cwd, home(c.Ctx, systool.User(c.Ctx)))
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		if _, err := fileops.Resolve(path); errors.Is(err, fileops.ErrUsersLink) {
			return err
		}
	}
	return nil
}

type tarArgs struct {
	Options string      `arg:"options" doc:"tar's options, which must end with f, such as czf"`
	TarFile string      `arg:"tarfile" doc:"the archive's path"`
	Sources value.Value `arg:"sources=None" doc:"the files to pack or the entries to extract, as a list or with commas between them"`
	Dest    string      `arg:"dest=None" doc:"the folder that tar changes to, as with -C"`
	cwdArg
	templateArg
	runasArg
}

func runTar(c *function.Call, args tarArgs) (value.Value, error) {
	options := strings.Fields(args.Options)
	if len(options) == 0 {
		return nil, function.BadArgument("options must not be empty")
	}

	words := slices.Concat([]string{"tar"}, options, []string{args.TarFile})
	if args.Dest != "" {
		words = append(words, "-C", args.Dest)
	}
	words = append(words, expand(args.Cwd, value.CommaTexts(args.Sources))...)

	return toolCall{
		program:     program{words: words, cwd: args.Cwd, user: args.Runas},
		templateArg: args.templateArg, paths: []string{args.TarFile, args.Dest},
	}.output(c)
}

type compressorArgs struct {
	templateArg
	runasArg
	Options value.Value `arg:"options=None" doc:"the program's options, as text or as a list"`
}

func (a compressorArgs) run(c *function.Call, tool, path string) (value.Value, error) {
	options, err := file.Words(a.Options)
	if err != nil {
		return nil, err
	}

	return toolCall{
		program:     program{words: slices.Concat([]string{tool}, options, []string{path}), user: a.Runas},
		templateArg: a.templateArg, paths: []string{path},
	}.output(c)
}

type gzipArgs struct {
	Path string `arg:"sourcefile" doc:"the file to compress"`
	compressorArgs
}

func runGzip(c *function.Call, args gzipArgs) (value.Value, error) {
	return args.run(c, "gzip", args.Path)
}

type gunzipArgs struct {
	Path string `arg:"gzipfile" doc:"the file to decompress"`
	compressorArgs
}

func runGunzip(c *function.Call, args gunzipArgs) (value.Value, error) {
	return args.run(c, "gunzip", args.Path)
}

type packerArgs struct {
	sourcesArg
	templateArg
	cwdArg
	runasArg
}

func (a packerArgs) run(c *function.Call, archive string, command ...string) (value.Value, error) {
	words := slices.Concat(command, []string{archive}, expand(a.Cwd, value.CommaTexts(a.Sources)))
	return toolCall{
		program:     program{words: words, cwd: a.Cwd, user: a.Runas},
		templateArg: a.templateArg, paths: []string{archive},
	}.output(c)
}

type zipToolArgs struct {
	zipFileArg
	packerArgs
}

func runZip(c *function.Call, args zipToolArgs) (value.Value, error) {
	return args.run(c, args.ZipFile, "zip", "-r")
}

type rarArgs struct {
	rarFileArg
	packerArgs
}

func runRar(c *function.Call, args rarArgs) (value.Value, error) {
	return args.run(c, args.RarFile, "rar", "a", "-idp")
}

type unzipToolArgs struct {
	zipFileArg
	destArg
	excludesArg
	Options value.Value `arg:"options=None" doc:"unzip's options, as text or as a list"`
	templateArg
	runasArg
	trimArg
	passwordArg
}

func runUnzip(c *function.Call, args unzipToolArgs) (value.Value, error) {
	options, err := file.Words(args.Options)
	if err != nil {
		return nil, err
	}

	words := slices.Concat([]string{"unzip"}, options, []string{args.ZipFile, "-d", args.Dest})
	if excludes := value.CommaTexts(args.Excludes); len(excludes) > 0 {
		words = append(append(words, "-x"), excludes...)
	}

	return toolCall{
		program:     program{words: words, user: args.Runas, password: args.Password},
		templateArg: args.templateArg, trimArg: args.trimArg, paths: []string{args.ZipFile, args.Dest},
	}.output(c)
}

type unrarArgs struct {
	rarFileArg
	destArg
	excludesArg
	templateArg
	runasArg
	trimArg
}

func runUnrar(c *function.Call, args unrarArgs) (value.Value, error) {
	words := []string{"unrar", "x", "-idp"}
	if !systool.Installed(c.Ctx, "unrar") {
		words[0] = "rar"
	}
	for _, exclude := range value.CommaTexts(args.Excludes) {
		words = append(words, "-x"+exclude)
	}

	return toolCall{
		program:     program{words: append(words, args.RarFile, args.Dest), user: args.Runas},
		templateArg: args.templateArg, trimArg: args.trimArg, paths: []string{args.RarFile, args.Dest},
	}.output(c)
}
