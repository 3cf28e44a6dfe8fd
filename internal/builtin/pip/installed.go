package pip

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// distribution is an installed package, as pip lists it.
type distribution struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Latest and LatestType are set only in a list of outdated packages.
	Latest     string `json:"latest_version"`
	LatestType string `json:"latest_filetype"`
}

type distributions []distribution

// find returns the package of that name, however it is spelt.
func (all distributions) find(name string) (distribution, bool) {
	at := slices.IndexFunc(all, func(d distribution) bool { return canonical(d.Name) == canonical(name) })
	if at < 0 {
		return distribution{}, false
	}
	return all[at], true
}

// meet reports whether one of the packages has the requirement's name, and a version that it allows.
func (all distributions) meet(r Requirement) bool {
	found, ok := all.find(r.Name)
	return ok && r.Allows(found.Version)
}

func (p *Pip) list(flags ...string) (distributions, error) {
	output, err := Stdout(p.run(append([]string{"list", "--format=json"}, flags...)...))
	if err != nil {
		return nil, fmt.Errorf("list the Python packages: %w", err)
	}

	var listed distributions
	if json.NewDecoder(strings.NewReader(output)).Decode(&listed) != nil {
		return nil, errors.New("pip's list of packages is not JSON; brine needs pip 9 or later")
	}
	return listed, nil
}

// installed returns the packages of the environment, or of the Config's Target.
func (p *Pip) installed() (distributions, error) {
	if p.config.Target != "" {
		return p.list("--path=" + p.config.Target)
	}
	return p.list()
}

// outdated returns the packages of which the index has a newer version.
func (p *Pip) outdated() (distributions, error) { return p.list("--outdated") }

// Freeze returns the installed packages as requirements.
func (p *Pip) Freeze() ([]string, error) {
	output, err := Stdout(p.run("freeze", "--all"))
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' }), err
}

// upgrade upgrades packages one by one, and returns the changes even if some fail.
func (p *Pip) upgrade(outdated distributions) (*value.Dict, error) {
	before, err := p.installed()
	if err != nil {
		return nil, err
	}

	var failures []error
	for _, old := range outdated {
		_, err := Stdout(p.run("install", "--upgrade", "--", old.Name))
		failures = append(failures, err)
	}

	after, err := p.installed()
	changes := value.NewDict()
	for _, now := range after {
		if old, _ := before.find(now.Name); old.Version != now.Version {
			changes.Set(now.Name, record.Of("old new", record.Text, old.Version, now.Version))
		}
	}
	if err := errors.Join(append(failures, err)...); err != nil {
		return changes, err
	}

	// pip also succeeds when it finds nothing that it can install.
	for _, old := range outdated {
		if !changes.Has(old.Name) {
			return changes, fmt.Errorf("pip reported success, but %s is still at %s", old.Name, old.Version)
		}
	}
	return changes, nil
}
