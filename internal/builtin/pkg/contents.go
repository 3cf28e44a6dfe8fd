package pkg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

type ownerArgs struct {
	Paths []string `arg:"*paths" doc:"the files"`
	commonArgs
}

func owner(m *manager, a ownerArgs) (value.Value, error) {
	answers := value.NewDict()
	for _, path := range a.Paths {
		name, err := m.Owner(path)
		if err != nil {
			return nil, err
		}
		answers.Set(path, value.Str(name))
	}
	return unwrapSingle(answers), nil
}

// findInstalled returns the packages that fit the patterns, or all, and a message for each pattern that fits none.
func (m *manager) findInstalled(patterns []string) (names, problems []string, err error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, nil, err
	}
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}

	for _, pattern := range patterns {
		found := m.installedLike(inventory, pattern)
		if len(found) == 0 {
			problems = append(problems, fmt.Sprintf("package %s is not installed", pattern))
		}
		names = append(names, found...)
	}
	return names, problems, nil
}

type filesArgs struct {
	Packages []string `arg:"*packages" doc:"the packages, which may have wildcards"`
	commonArgs
}

func fileList(m *manager, a filesArgs) (value.Value, error) {
	names, problems, err := m.findInstalled(a.Packages)
	if err != nil {
		return nil, err
	}

	var all []string
	for _, name := range names {
		files, err := m.Files(name)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}

	slices.Sort(all)
	all = slices.Compact(all)
	return value.NewDict().Set("errors", value.StrList(problems)).Set("files", value.StrList(all)), nil
}

func fileDict(m *manager, a filesArgs) (value.Value, error) {
	names, problems, err := m.findInstalled(a.Packages)
	if err != nil {
		return nil, err
	}

	packages := value.NewDict()
	for _, name := range names {
		files, err := m.Files(name)
		if err != nil {
			return nil, err
		}
		packages.Set(name, value.StrList(files))
	}
	return value.NewDict().Set("errors", value.StrList(problems)).Set("packages", packages), nil
}

type infoArgs struct {
	Names    []string         `arg:"*names" doc:"the packages, which may have wildcards"`
	Attr     []string         `arg:"attr=None" doc:"the only details to return"`
	FailHard bool             `arg:"failhard=True" doc:"fail for a missing package, which is otherwise left out"`
	_        function.Refused `arg:"all_versions=False"`
	_        function.Refused `arg:"errors=None"`
	commonArgs
}

func infoInstalled(m *manager, a infoArgs) (value.Value, error) {
	names, problems, err := m.findInstalled(a.Names)
	if err != nil {
		return nil, err
	}
	if len(problems) > 0 && a.FailHard {
		return nil, errors.New(strings.Join(problems, "; "))
	}

	packages, chosen := value.NewDict(), commaWords(a.Attr)
	for _, name := range names {
		details, err := m.Describe(name)
		if err != nil {
			return nil, err
		}

		for _, key := range details.Keys() {
			if len(chosen) > 0 && !slices.Contains(chosen, value.Text(key)) {
				details.Delete(key)
			}
		}
		packages.Set(name, details)
	}
	return packages, nil
}
