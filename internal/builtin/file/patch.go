package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var patchFunctions = []function.Function{{
	Name: "file.patch", Run: function.With(patch),
	Doc: "Run patch on a file or folder, and return what cmd.run_all would.",
}}

var patchStates = []state.Function{{
	Name: "file.patch", Plan: state.With(patchState),
	Doc: "Apply a patch to a file or folder, unless it is applied already.",
}}

// patchCommand returns the command that applies patchFile to a file or folder.
func patchCommand(target, patchFile string, options []string) []string {
	has := func(short, long string) bool {
		return slices.ContainsFunc(options, func(option string) bool {
			return strings.HasPrefix(option, short) || strings.HasPrefix(option, long)
		})
	}

	words := slices.Concat([]string{"patch"}, options, []string{"--forward", "-i", patchFile})
	if !has("-r", "--reject-file") {
		words = append(words, "--reject-file=-")
	}
	if !fileops.IsDir(target) {
		return append(words, target)
	}

	if !has("-p", "--strip") {
		words = append(words, "--strip=0")
	}
	return append(words, "-d", target)
}

type patchOptionsArg struct {
	Options value.Value `arg:"options=" doc:"further options for patch, as text or a list"`
}

type patchArgs struct {
	Target    string `arg:"originalfile" doc:"the file or folder to patch"`
	PatchFile string `arg:"patchfile" doc:"the local file that holds the patch"`
	patchOptionsArg
	dryRunArg
}

func patch(c *function.Call, a patchArgs) (value.Value, error) {
	options, err := Words(a.Options)
	if err != nil {
		return nil, err
	}
	if a.DryRun {
		options = append(options, "--dry-run")
	}

	target, patchFile := expand(c, a.Target), expand(c, a.PatchFile)
	if err := checkPaths(target, patchFile); err != nil {
		return nil, err
	}
	return runWithRetcode(c, patchCommand(target, patchFile, options))
}

type patchStateArgs struct {
	Name           string      `arg:"name" doc:"the absolute path of the file or folder to patch"`
	Source         value.Value `arg:"source=None" doc:"the patch: a salt:// URL, a web address or a local path; of a list, the first that exists"`
	SourceHash     string      `arg:"source_hash=None" doc:"the source's digest, or where a list of checksums is"`
	SourceHashName string      `arg:"source_hash_name=None" doc:"the source's name in that list"`
	SkipVerify     bool        `arg:"skip_verify=False" doc:"take the source without checking its digest"`
	Template       value.Value `arg:"template=None" doc:"the engine that renders the patch, such as jinja"`
	Context        *value.Dict `arg:"context=None" doc:"variables for the template"`
	Defaults       *value.Dict `arg:"defaults=None" doc:"variables for the template, which context overrides"`
	patchOptionsArg
	RejectFile function.Opt[string] `arg:"reject_file=None" doc:"an absolute path at which to save the hunks that do not apply"`
	Strip      function.Opt[int]    `arg:"strip=None" doc:"how many leading folders to drop from the paths in the patch"`
	Saltenv    value.Value          `arg:"saltenv=None" doc:"the environment of a salt:// source, if not the state's own"`

	_ function.KeywordsOnly
	private.ShowArg
	templateKeywords
}

func patchState(c *state.Call, a patchStateArgs) (state.Plan, error) {
	p, err := newPatchRun(c, a)
	if err != nil {
		return state.Plan{}, err
	}

	trial, err := p.run("--dry-run")
	if err != nil {
		return state.Plan{}, err
	}
	if !toolFailed(trial) {
		return state.Change("The patch would be applied", trial, p.apply), nil
	}

	// A patch that can be undone has been applied.
	reverse, err := p.run("--dry-run", "-R", "-f")
	if err != nil {
		return state.Plan{}, err
	}
	if !toolFailed(reverse) {
		return unchanged("Patch was already applied")
	}

	comment := "The patch would not apply cleanly, so nothing was changed" + toolOutput(trial)
	plan := state.Plan{Report: state.Report{Result: state.Failed, Comment: comment}}
	if p.rejectFile != "" {
		plan.Apply = func() (state.Report, error) { return plan.Report, p.saveRejects() }
	}
	return plan, nil
}

// patchRun is one patch, ready to be run on its subject.
type patchRun struct {
	c                     *state.Call
	subject               patchSubject
	options               []string
	patchFile, rejectFile string
	// placeholder replaces the lines of the patch in the tool's output, unless it is empty.
	placeholder string
}

func newPatchRun(c *state.Call, a patchStateArgs) (*patchRun, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return nil, err
	}
	if err := screenKeywords(&c.Call, textOf(a.Template), a.Source); err != nil {
		return nil, err
	}
	if _, err := fileops.Resolve(path); err != nil {
		return nil, err
	}
	if !fileops.Exists(path) {
		return nil, fmt.Errorf("%s does not exist", path)
	}

	p := &patchRun{c: c, placeholder: a.Visibility().Placeholder(&c.Call, path, fileops.Perms{})}
	p.options, err = a.toolOptions()
	if err != nil {
		return nil, err
	}
	if a.RejectFile.Set {
		p.rejectFile, err = Absolute(c.Ctx, "reject_file", a.RejectFile.Value)
		if err != nil {
			return nil, err
		}
	}

	p.patchFile, err = a.fetchPatch(c, path)
	if err != nil {
		return nil, err
	}
	p.subject, err = newPatchSubject(c, path)
	return p, err
}

// run runs the tool, and returns its result as if it had worked on the file itself.
func (p *patchRun) run(more ...string) (*value.Dict, error) {
	result, err := runTool(&p.c.Call, patchCommand(p.subject.work, p.patchFile, slices.Concat(p.options, more)), nil)
	if err != nil {
		return nil, err
	}

	for _, stream := range []string{"stdout", "stderr"} {
		printed := strings.ReplaceAll(value.Text(result.At(stream)), p.subject.work, p.subject.path)
		result.Set(stream, value.Str(withoutQuotations(printed, p.placeholder)))
	}
	return result, nil
}

func (p *patchRun) apply() (state.Report, error) {
	result, err := p.run()
	switch {
	case err != nil:
	case toolFailed(result):
		err = errors.New("failed to apply the patch")
	default:
		err = p.subject.finish()
	}

	// A failure on a copy has changed nothing. One in a folder may have, so its changes are reported.
	if err != nil && p.subject.work != p.subject.path {
		return state.Report{}, fmt.Errorf("%w%s", err, toolOutput(result))
	}
	return state.Done("Patch successfully applied", result), err
}

func (p *patchRun) saveRejects() error {
	// The tool writes to a private file, since it would follow any link.
	rejects, err := literal("").spool(p.c, "", ".rej")
	if err != nil {
		return err
	}
	// It also needs to write beside its output, which a user cannot do in /dev.
	output, err := literal("").spool(p.c, "", "")
	if err != nil {
		return err
	}
	if _, err := p.run("-r", rejects, "-o", output); err != nil {
		return err
	}

	text, err := fileops.Read(rejects)
	if err != nil {
		return err
	}
	return fileops.WriteText(p.rejectFile, strings.ReplaceAll(text, p.subject.work, p.subject.path), "")
}

// withoutQuotations puts placeholder, unless that is empty, where the tool's output repeats lines of the patch.
func withoutQuotations(printed, placeholder string) string {
	if placeholder == "" {
		return printed
	}

	lines := strings.Split(printed, "\n")
	for i, line := range lines {
		if before, _, found := strings.Cut(line, "malformed patch at line "); found {
			lines[i] = before + "malformed patch at " + placeholder
		} else if strings.HasPrefix(line, "|") {
			lines[i] = "|" + placeholder
		}
	}
	return strings.Join(slices.Compact(lines), "\n")
}

// patchSubject is what the tool works on: a folder itself, and of a single file a private copy, since the tool keeps
// neither a file's access list nor its other names.
type patchSubject struct {
	path, work string
	mode       fileops.Mode
}

func newPatchSubject(c *state.Call, path string) (patchSubject, error) {
	info, err := fileops.Stat(path)
	if err != nil || info.IsDir() {
		return patchSubject{path: path, work: path}, err
	}

	dir, err := os.MkdirTemp("", "brine-")
	if err != nil {
		return patchSubject{}, err
	}
	c.Defer(func() { _ = fileops.Remove(dir) })

	subject := patchSubject{
		path: path,
		work: filepath.Join(dir, filepath.Base(path)),
		mode: fileops.ModeOf(info.Mode().Perm()),
	}
	return subject, fileops.CopyFileAs(path, subject.work, fileops.Perms{Mode: subject.mode})
}

// finish does to the file what the tool did to the copy.
func (s patchSubject) finish() error {
	if s.work == s.path {
		return nil
	}

	left, err := fileops.ReadDir(filepath.Dir(s.work))
	if err != nil {
		return err
	}

	// What the tool left shows whether it removed the file, changed its mode or kept a backup.
	var write fileops.Write
	removed := true
	for _, entry := range left {
		suffix, related := strings.CutPrefix(entry.Name(), filepath.Base(s.work))
		mode := fileops.ModeOf(entry.Mode())
		switch {
		case !related:
		case suffix != "":
			write.Backup = suffix
		case mode != s.mode:
			removed, write.Perms.Mode = false, mode
		default:
			removed = false
		}
	}
	if removed {
		return fileops.Remove(s.path)
	}

	patched, err := fileops.Open(s.work)
	if err != nil {
		return err
	}
	defer patched.Close()
	return write.To(s.path, patched)
}

func (a patchStateArgs) toolOptions() ([]string, error) {
	options, err := Words(a.Options)
	if err != nil {
		return nil, err
	}

	for _, option := range options {
		for _, reserved := range []string{"-N", "--forward", "-r", "--reject-file", "-o", "--output"} {
			if strings.HasPrefix(option, reserved) {
				return nil, errors.New("the state sets " + reserved + " itself, so options may not")
			}
		}
	}

	if a.Strip.Set {
		options = slices.Insert(options, 0, "-p"+strconv.Itoa(a.Strip.Value))
	}
	return options, nil
}

// fetchPatch returns a private file that holds the patch for path.
func (a patchStateArgs) fetchPatch(c *state.Call, path string) (string, error) {
	options := Source{Saltenv: c.Saltenv(), Hash: a.SourceHash, HashName: a.SourceHashName, SkipVerify: a.SkipVerify}
	source, err := options.Choose(&c.Call, a.Source)
	if err != nil {
		return "", err
	}

	content, err := source.content(&c.Call, path, template{
		engine:    textOf(a.Template),
		arguments: argumentVars(a.Extra, Owners{value.None, value.None}, value.None, value.None),
		vars:      templateVars(a.Defaults, a.Context),
	})
	if err != nil {
		return "", err
	}
	return content.spool(c, "", ".patch")
}
