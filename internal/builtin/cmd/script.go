package cmd

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
	"syscall"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// expand renders a command or a cwd, if the call names a template engine.
func (o *Options) expand(c *function.Call, text string) (string, error) {
	if o.template == nil || text == "" {
		return text, nil
	}
	return render.Template(o.template, c.Str("template"), render.Source{Content: []byte(text), Saltenv: c.Str("saltenv")})
}

func (o *Options) expandLine(c *function.Call, line value.Value) (value.Value, error) {
	if o.template == nil {
		return line, nil
	}
	words, isList := value.Sequence(line)
	if !isList {
		text, err := o.expand(c, value.Text(line))
		return value.Str(text), err
	}
	expanded := value.NewList()
	for _, word := range words {
		text, err := o.expand(c, value.Text(word))
		if err != nil {
			return nil, err
		}
		expanded.Append(value.Str(text))
	}
	return expanded, nil
}

func script(show view) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		options, err := parseOptions(c)
		if err != nil {
			return nil, err
		}
		if options.template == nil {
			if err := c.IgnoreExtra(); err != nil {
				return nil, err
			}
		}
		result, err := options.runScript(c, c.Str("source"), c.Value("args"), c.Extra)
		if err != nil {
			return nil, err
		}
		return show(result), nil
	}
}

// runScript fetches a script and runs it, as Run does a command. args is text
// or a list. With a template, vars are its variables. For a source that does
// not exist, the result has retcode 1 and cache_error.
func (o *Options) runScript(c *function.Call, source string, args value.Value, vars *value.Dict) (*value.Dict, error) {
	file, err := fetch.Get(c, fetch.Request{URL: source, Saltenv: c.Str("saltenv")})
	if errors.Is(err, fs.ErrNotExist) {
		c.Retcode = function.RetcodeFailed
		return report(0, value.Int(c.Retcode), "", "").Set("cache_error", value.True), nil
	} else if err != nil {
		return nil, err
	}
	content, err := o.scriptContent(c, file, vars)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	dir := ""
	if c.Str("cwd") != "" {
		dir = o.Dir
	}
	name, _, _ := strings.Cut(file.Name, "?")
	extension := path.Ext(name)
	if extension == "" && process.IsPowerShell(o.Shell) {
		extension = ".ps1"
	}
	program, remove, err := o.placeProgram(c, dir, extension, content)
	if err != nil {
		return nil, err
	}
	plain := *o
	plain.template = nil
	line, err := plain.scriptLine(program, args)
	var result *value.Dict
	if err == nil {
		result, err = plain.Run(c, line)
	}
	if err != nil || !o.Background {
		remove()
	}
	return result, err
}

func (o *Options) scriptContent(c *function.Call, file *fetch.File, vars *value.Dict) (io.ReadCloser, error) {
	if o.template == nil {
		// Reading from a local copy keeps the network out of writeProgram's lock.
		return file.OpenLocal()
	}
	text, err := render.File(o.template, c.Str("template"), file, vars)
	return io.NopCloser(strings.NewReader(text)), err
}

// placeProgram puts a program where the command will run.
func (o *Options) placeProgram(c *function.Call, dir, extension string, content io.Reader) (program string, remove func(), err error) {
	if c.Env.Device != nil {
		return upload(c, extension, content)
	}
	program, err = o.writeProgram(dir, extension, noteScript(c, content))
	return program, func() { _ = os.Remove(program) }, err // it may have removed itself
}

func (o *Options) writeProgram(dir, extension string, content io.Reader) (string, error) {
	// A process forked while the file is open for writing would make it busy, and unable to run.
	syscall.ForkLock.RLock()
	file, err := os.CreateTemp(dir, "brine-script-*"+extension)
	if err == nil {
		_, err = io.Copy(file, content)
		err = errors.Join(err, file.Chmod(0o700), file.Close())
	}
	syscall.ForkLock.RUnlock()
	if file == nil {
		return "", err
	}
	if err == nil && o.Account != nil {
		err = o.Account.Own(file.Name())
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

// scriptLine returns the command that runs a program. In the background, it also removes the program afterwards.
func (o *Options) scriptLine(program string, args value.Value) (value.Value, error) {
	if runtime.GOOS == "windows" && strings.EqualFold(path.Ext(program), ".ps1") && !process.IsPowerShell(o.Shell) {
		o.Shell = "powershell" // cmd.exe would open it in an editor
	}
	if process.IsPowerShell(o.Shell) {
		return value.Str(powerShellCall(program, args)), nil
	}
	tidyUp := o.Background && runtime.GOOS != "windows"
	items, isList := value.Sequence(args)
	text := ""
	if !isList && !value.IsNone(args) {
		text = value.Text(args)
	}
	if (o.UseShell || runtime.GOOS == "windows") && !isList {
		quoted := "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
		if runtime.GOOS == "windows" {
			quoted = `"` + program + `"`
		}
		if tidyUp {
			text += "\nrm -f " + quoted
		}
		return value.Str(quoted + " " + text), nil
	}
	words, err := SplitWords(text)
	line := value.StrList(append([]string{program}, words...))
	if o.UseShell = false; tidyUp {
		line.Items = append(value.StrList([]string{"/bin/sh", "-c", `"$0" "$@"; rm -f "$0"`}).Items, line.Items...)
	}
	line.Append(items...)
	return line, err
}
