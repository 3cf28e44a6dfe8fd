package cmd

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

type scriptArgs struct {
	Source string      `arg:"source" doc:"the script's URL or absolute path"`
	Args   value.Value `arg:"args=None" doc:"its arguments, as text or as a list"`
	options
	Variables *value.Dict `arg:"**kwargs" doc:"become variables of the template"`
}

// script returns retcode 1 and cache_error for a source that does not exist.
func script(c *function.Call, args scriptArgs) (value.Value, error) {
	r, err := newRunner(c, args.options)
	if err != nil {
		return nil, err
	}
	if args.Template == "" {
		if err := c.IgnoreExtra(); err != nil {
			return nil, err
		}
	}

	file, err := fetch.Get(c, fetch.Request{URL: args.Source, Saltenv: args.Saltenv})
	if errors.Is(err, fs.ErrNotExist) {
		c.Retcode = function.RetcodeFailed
		return report(0, value.Int(c.Retcode), "", "").Set("cache_error", value.True), nil
	}
	if err != nil {
		return nil, err
	}

	program, remove, err := r.placeScript(file, args.Variables)
	if err != nil {
		return nil, err
	}

	// A script in the background removes itself when it ends.
	result, err := r.runScript(program, args.Args)
	if err != nil || !r.Background {
		remove()
	}
	return result, err
}

// placeScript renders a script if the call names an engine, and puts it where the command will run.
func (r *runner) placeScript(file *fetch.File, variables *value.Dict) (program string, remove func(), err error) {
	content, err := r.scriptContent(file, variables)
	if err != nil {
		return "", nil, err
	}
	defer content.Close()

	// A cwd lets the script run where the temporary folder is mounted noexec.
	dir := ""
	if r.Cwd != "" {
		dir = r.base.Dir
	}

	name, _, _ := strings.Cut(file.Name, "?")
	extension := path.Ext(name)
	if extension == "" && process.IsPowerShell(r.base.Shell) {
		extension = ".ps1"
	}
	return r.placeProgram(dir, extension, content)
}

func (r *runner) scriptContent(file *fetch.File, variables *value.Dict) (io.ReadCloser, error) {
	if r.templateCall == nil {
		// Reading from a local copy keeps the network out of writeProgram's lock.
		return file.OpenLocal()
	}
	text, err := render.File(r.templateCall, r.Template, file, variables)
	return io.NopCloser(strings.NewReader(text)), err
}

// placeProgram puts a program where the command will run.
func (r *runner) placeProgram(dir, extension string, content io.Reader) (program string, remove func(), err error) {
	if r.call.OnDevice() {
		return upload(r.call, extension, content)
	}

	program, err = writeProgram(dir, extension, r.noteScript(content))
	remove = func() { _ = os.Remove(program) } // it may have removed itself
	if err == nil && r.base.Account != nil {
		err = r.base.Account.Own(program)
	}
	if err != nil {
		remove()
		return "", nil, err
	}
	return program, remove, nil
}

// writeProgram returns the path of the file that it made, even if it could not fill it.
func writeProgram(dir, extension string, content io.Reader) (string, error) {
	// A process forked while the file is open for writing would make it busy, and unable to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	file, err := os.CreateTemp(dir, "brine-script-*"+extension)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	return file.Name(), errors.Join(err, file.Chmod(0o700), file.Close())
}

// runScript runs a program with arguments that are text, a list or None.
func (r *runner) runScript(program string, args value.Value) (*value.Dict, error) {
	onWindows := runtime.GOOS == "windows"
	if onWindows && strings.EqualFold(path.Ext(program), ".ps1") && !process.IsPowerShell(r.base.Shell) {
		r.base.Shell = "powershell" // cmd.exe would open it in an editor
	}
	if process.IsPowerShell(r.base.Shell) {
		return r.run(value.Str(powerShellCall(program, args)))
	}

	_, isList := value.Sequence(args)
	text := ""
	if !isList && !value.IsNone(args) {
		text = value.Text(args)
	}

	switch {
	case isList:
		return r.runWords(program, value.Texts(args))
	case onWindows:
		return r.run(value.Str(`"` + program + `" ` + text))
	case r.useShell:
		line := shellescape.Quote(program) + " " + text
		if r.Background {
			line += "\nrm -f " + shellescape.Quote(program)
		}
		return r.run(value.Str(line))
	}

	words, err := SplitWords(text)
	if err != nil {
		return nil, err
	}
	return r.runWords(program, words)
}

// runWords is runScript without the user's shell.
func (r *runner) runWords(program string, args []string) (*value.Dict, error) {
	words := append([]string{program}, args...)
	if r.Background && runtime.GOOS != "windows" {
		words = append([]string{"/bin/sh", "-c", `"$0" "$@"; rm -f "$0"`}, words...)
	}

	r.useShell = false
	return r.run(value.StrList(words))
}

type execCodeArgs struct {
	Lang string   `arg:"lang" doc:"the interpreter, such as python3"`
	Code string   `arg:"code" doc:"the program's text"`
	Args []string `arg:"args=None" doc:"the program's arguments"`
	options
	_ function.IgnoredKeywords
}

func execCode(c *function.Call, args execCodeArgs) (value.Value, error) {
	args.PythonShell = function.Some(false)
	r, err := newRunner(c, args.options)
	if err != nil {
		return nil, err
	}

	interpreter, extension := []string{args.Lang}, ""
	if process.IsPowerShell(args.Lang) {
		interpreter = append(interpreter, "-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File")
		extension = ".ps1"
	}
	program, remove, err := r.placeProgram("", extension, strings.NewReader(args.Code))
	if err != nil {
		return nil, err
	}
	defer remove()

	line, err := r.renderLine(value.StrList(slices.Concat(interpreter, []string{program}, args.Args)))
	if err != nil {
		return nil, err
	}
	return r.run(line)
}
