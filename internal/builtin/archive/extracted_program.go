package archive

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/unpack"
	"github.com/brinemesh/brine/internal/lang/value"
)

// These options act on the files that are there, or name other places, so they would mean nothing on a stage.
const (
	inPlaceTarLetters   = "kCPgG"
	inPlaceUnzipLetters = "nufB"
	// inPlaceTarWords holds the starts of long options, which tar lets be shortened.
	inPlaceTarWords = "--keep-o --keep-n --skip-o --backup --suffix --recursive-u --no-overw " +
		"--dir --absolute --incremental --listed"
)

// usesProgram reports whether the system's tar or unzip does the extraction.
func (e *extraction) usesProgram() bool {
	if e.archive.Format == unpack.Zip {
		return e.args.Options != "" || e.args.UseCmdUnzip.Value
	}
	_, simple := readTarOptions(e.args.Options)
	return !simple
}

// readTarOptions returns the count of --strip-components, and whether the
// other options say no more than what brine does by itself.
func readTarOptions(options string) (strip int, simple bool) {
	words := strings.Fields(strings.NewReplacer("=", " ", `"`, "", "'", "").Replace(options))
	simple = true
	for i := 0; i < len(words); i++ {
		word := words[i]
		if (word == "--strip" || word == "--strip-components") && i+1 < len(words) {
			i++
			count, err := strconv.ParseUint(words[i], 10, 8)
			strip, simple = int(count), simple && err == nil
		} else if word != "--zstd" && strings.Trim(strings.TrimPrefix(word, "-"), "xvfzjJ") != "" {
			simple = false
		}
	}
	return strip, simple
}

// inPlaceOption returns the first option that needs the program to work in the folder itself, or "".
func (e *extraction) inPlaceOption() string {
	letters := inPlaceTarLetters
	if e.archive.Format == unpack.Zip {
		letters = inPlaceUnzipLetters
	}

	for i, word := range strings.Fields(e.args.Options) {
		starts := func(prefix string) bool { return strings.HasPrefix(word, prefix) }
		if starts("--") && slices.ContainsFunc(strings.Fields(inPlaceTarWords), starts) {
			return word
		}
		// tar's first word needs no dash.
		if !starts("--") && (starts("-") || i == 0) && strings.ContainsAny(word, letters) {
			return word
		}
	}
	return ""
}

// unpackWithProgram returns the program's output.
func (e *extraction) unpackWithProgram(target unpack.Target) (output []string, err error) {
	run := func(dir string) (err error) {
		output, err = e.runProgram(dir)
		return err
	}

	if e.inPlaceOption() == "" {
		err = unpack.ExtractWith(e.c.Ctx, e.entries, target, run)
	} else {
		err = e.inPlace(target, run)
	}
	return output, err
}

// inPlace runs the program in the folder itself, once the archive is known to be sound and no user's link is in the
// way.
func (e *extraction) inPlace(target unpack.Target, run func(dir string) error) error {
	if e.archive.Format == unpack.Zip { // listing a tar has read all of it
		test := program{words: []string{"unzip", "-tq", e.archive.Path}, password: e.args.Password}
		if _, err := test.run(e.c.Ctx); err != nil {
			return err
		}
	}
	for _, entry := range e.entries {
		path := filepath.Join(e.dir, entry.Path)
		if entry.Type != 0 && !entry.Type.IsDir() || slices.Contains(target.Remove, filepath.Clean(entry.Path)) {
			path = filepath.Dir(path) // it is replaced, and not followed
		}
		if _, err := fileops.Resolve(path); errors.Is(err, fileops.ErrUsersLink) {
			return err
		}
	}

	if err := e.forgetOverwritten(target.Remove); err != nil {
		return err
	}
	for _, name := range target.Remove {
		if err := fileops.Remove(filepath.Join(e.dir, name)); err != nil {
			return err
		}
	}
	return run(e.dir)
}

func (e *extraction) runProgram(dir string) ([]string, error) {
	words, err := file.Words(value.Str(e.args.Options))
	if err != nil {
		return nil, err
	}

	if e.archive.Format == unpack.Zip {
		// It must overwrite, since nobody is there to answer its questions.
		words = slices.Concat([]string{"unzip", "-o"}, words, []string{e.archive.Path, "-d", "."})
		output, err := program{words: words, cwd: dir, password: e.args.Password}.run(e.c.Ctx)
		for i, line := range output {
			output[i] = strings.Replace(line, ": ./", ": "+e.dir+"/", 1)
		}
		return output, err
	}

	// Letters without a dash count only in tar's first word.
	mode := "xv"
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		mode += strings.NewReplacer("x", "", "v", "", "f", "").Replace(words[0])
		words = words[1:]
	}
	words = slices.Concat([]string{"tar", mode}, words, []string{"-f", e.archive.Path})
	return program{words: words, cwd: dir}.run(e.c.Ctx)
}
