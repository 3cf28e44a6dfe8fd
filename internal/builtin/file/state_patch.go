package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func patchState(c *state.Call, path string) (state.Plan, error) {
	if err := ScreenKeywords(&c.Call); err != nil {
		return state.Plan{}, err
	}
	if _, err := fileops.Resolve(path); err != nil {
		return state.Plan{}, err
	}
	if !fileops.Exists(path) {
		return refuse("%s does not exist", path)
	}
	options, err := patchOptions(c)
	if err != nil {
		return state.Plan{}, err
	}
	rejects, err := rejectFile(c)
	if err != nil {
		return state.Plan{}, err
	}
	patchFile, err := fetchPatch(c, path)
	if err != nil {
		return state.Plan{}, err
	}
	subject, err := newPatchSubject(c, path)
	if err != nil {
		return state.Plan{}, err
	}

	standIn := StandIn(&c.Call, path, fileops.Perms{})
	run := func(more ...string) (*value.Dict, error) {
		result, err := RunTool(&c.Call, PatchCommand(subject.work, patchFile, slices.Concat(options, more)), nil)
		if err != nil {
			return nil, err
		}
		for _, stream := range []string{"stdout", "stderr"} {
			printed := strings.ReplaceAll(value.Text(result.At(stream)), subject.work, path)
			result.Set(stream, value.Str(withoutQuotations(printed, standIn)))
		}
		return result, nil
	}
	trial, err := run("--dry-run")
	if err != nil {
		return state.Plan{}, err
	}
	if !ToolFailed(trial) {
		return state.Change("The patch would be applied", trial, func() (state.Report, error) {
			result, err := run()
			if err == nil && ToolFailed(result) {
				err = errors.New("failed to apply the patch")
			}
			if err == nil {
				err = subject.finish()
			}
			if err != nil && subject.work != path {
				return state.Report{}, fmt.Errorf("%w%s", err, toolOutput(result))
			}
			return state.Done("Patch successfully applied", result), err
		}), nil
	}
	if reverse, err := run("--dry-run", "-R", "-f"); err != nil || !ToolFailed(reverse) {
		return state.Unchanged("Patch was already applied"), err
	}
	plan := state.Plan{Report: state.Report{Result: state.Failed, Comment: "The patch would not apply cleanly, so nothing was changed" + toolOutput(trial)}}
	if rejects != "" {
		plan.Apply = func() (state.Report, error) {
			// The tool writes to a private file, since it would follow any link.
			private, err := spool(c, Literal(""), "", ".rej")
			if err != nil {
				return plan.Report, err
			}
			// It also needs to write beside its output, which a user cannot do in /dev.
			output, err := spool(c, Literal(""), "", "")
			if err != nil {
				return plan.Report, err
			}
			if _, err := run("-r", private, "-o", output); err != nil {
				return plan.Report, err
			}

			text, err := fileops.Read(private)
			if err != nil {
				return plan.Report, err
			}
			return plan.Report, fileops.WriteText(rejects, strings.ReplaceAll(text, subject.work, path), "")
		}
	}
	return plan, nil
}

// withoutQuotations puts standIn, unless that is empty, where the tool's output repeats lines of the patch.
func withoutQuotations(printed, standIn string) string {
	if standIn == "" {
		return printed
	}

	lines := strings.Split(printed, "\n")
	for i, line := range lines {
		if before, _, found := strings.Cut(line, "malformed patch at line "); found {
			lines[i] = before + "malformed patch at " + standIn
		} else if strings.HasPrefix(line, "|") {
			lines[i] = "|" + standIn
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

	subject := patchSubject{path: path, work: filepath.Join(dir, filepath.Base(path)), mode: fileops.ModeOf(info.Mode().Perm())}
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
	var write fileops.Write
	removed := true
	for _, entry := range left {
		suffix, related := strings.CutPrefix(entry.Name(), filepath.Base(s.work))
		switch mode := fileops.ModeOf(entry.Mode()); {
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

func rejectFile(c *state.Call) (string, error) {
	if !c.Has("reject_file") {
		return "", nil
	}
	return AbsolutePath(&c.Call, "reject_file")
}

func patchOptions(c *state.Call) ([]string, error) {
	options, err := Words(c.Value("options"))
	for _, option := range options {
		for _, reserved := range []string{"-N", "--forward", "-r", "--reject-file", "-o", "--output"} {
			if strings.HasPrefix(option, reserved) {
				return nil, errors.New("the state sets " + reserved + " itself, so options may not")
			}
		}
	}
	if c.Has("strip") {
		options = slices.Insert(options, 0, "-p"+strconv.Itoa(c.Int("strip")))
	}
	return options, err
}

func fetchPatch(c *state.Call, path string) (string, error) {
	source, err := ChooseSource(&c.Call, c.Saltenv())
	if err != nil {
		return "", err
	}
	content, err := source.Content(&c.Call, path, TemplateVars(&c.Call))
	if err != nil {
		return "", err
	}
	return spool(c, content, "", ".patch")
}
