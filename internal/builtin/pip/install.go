package pip

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Install runs pip install for packages and for what the arguments name, and returns what cmd.run_all does.
func (p *Pip) Install(packages []Requirement, args InstallArgs) (*value.Dict, error) {
	return p.runWithPackages([]string{"install"}, packages, args)
}

// WouldInstall asks pip whether Install would change anything. It says yes if pip is too old to tell, or fails.
func (p *Pip) WouldInstall(packages []Requirement, args InstallArgs) bool {
	if args.hasEditable() { // even a dry run would check it out
		return true
	}

	output, err := Stdout(p.runWithPackages([]string{"install", "--dry-run"}, packages, args))
	return err != nil || strings.Contains(output, "Would install ")
}

// uninstall runs pip uninstall, and returns what cmd.run_all does.
func (p *Pip) uninstall(packages []Requirement, args InstallArgs) (*value.Dict, error) {
	return p.runWithPackages([]string{"uninstall", "--yes"}, packages, args)
}

func (p *Pip) runWithPackages(words []string, packages []Requirement, args InstallArgs) (*value.Dict, error) {
	for _, source := range nonEmpty(args.Requirements) {
		if !strings.HasPrefix(source, "salt://") {
			words = append(words, "--requirement="+source)
			continue
		}

		folder, err := os.MkdirTemp("", "brine-pip-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder)

		copied, err := p.copyRequirements(folder, source, args.Saltenv)
		if err != nil {
			return nil, fmt.Errorf("fetch the requirements: %w", err)
		}
		words = append(words, "--requirement="+copied)
	}

	words = slices.Concat(words, args.flags(), []string{"--"})
	for _, r := range packages {
		words = append(words, r.Text)
	}
	return p.run(words...)
}

// copyRequirements copies a salt:// file of requirements, and those that it includes, to a folder that only pip's user
// can read. It returns the path of the first.
func (p *Pip) copyRequirements(folder, source, saltenv string) (string, error) {
	user := value.Str(cmp.Or(p.config.User, systool.User(p.call.Ctx)))
	perms, err := fileops.NewPerms(p.call.Ctx, user, value.None, value.None)
	if err != nil {
		return "", err
	}

	// A query, such as ?saltenv=dev, holds for the included files too.
	name, query, _ := strings.Cut(strings.TrimPrefix(source, "salt://"), "?")
	if query != "" {
		query = "?" + query
	}

	first := path.Clean("/" + name)
	for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		copied := filepath.Join(folder, next)
		if fileops.Exists(copied) {
			continue
		}

		text, err := p.copyFile(fetch.Request{URL: "salt:/" + next + query, Saltenv: saltenv}, copied, perms)
		if err != nil {
			return "", err
		}
		for _, included := range includes(text) {
			queue = append(queue, path.Join(path.Dir(next), included))
		}
	}
	return filepath.Join(folder, first), perms.Apply(folder)
}

// copyFile returns the text that it has copied.
func (p *Pip) copyFile(from fetch.Request, to string, perms fileops.Perms) (string, error) {
	found, err := fetch.Get(p.call, from)
	if err != nil {
		return "", err
	}
	data, err := found.Bytes()
	if err != nil {
		return "", err
	}

	if err := fileops.MakeDirs(filepath.Dir(to), perms); err != nil {
		return "", err
	}
	text := string(data)
	return text, fileops.Replace(to, strings.NewReader(text), perms)
}

// includes returns the relative paths that a file of requirements includes.
func includes(text string) []string {
	var paths []string
	for _, line := range linefile.SplitLines(text) {
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		if len(words) < 2 || !slices.Contains([]string{"-r", "--requirement", "-c", "--constraint"}, words[0]) {
			continue
		}
		if !path.IsAbs(words[1]) && !strings.Contains(words[1], "://") {
			paths = append(paths, words[1])
		}
	}
	return paths
}
