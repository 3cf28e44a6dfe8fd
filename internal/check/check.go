// Package check lists what brine would not run in a site's settings, state tree
// and pillar. It reads files and nothing else: no template is rendered and no
// function is called, so every Jinja branch counts alike.
package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/uplink"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Severity says whether a finding stands in the way.
type Severity string

const (
	// Error marks what brine would not run.
	Error Severity = "error"
	// Warning marks what has no effect, is unsafe, or fails only with some data.
	Warning Severity = "warning"
)

// Finding is one fault.
type Finding struct {
	File string `json:"file"`
	// Line counts from 1, and is 0 for a whole file.
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`

	// missing is set if the fault is a function that brine lacks.
	missing callee
}

func (f Finding) String() string {
	place := f.File
	if f.Line > 0 {
		place += ":" + strconv.Itoa(f.Line)
	}
	return fmt.Sprintf("%s: %s: %s", place, f.Severity, f.Message)
}

// callee names a function, as Missing does.
type callee struct{ kind, name string }

// Missing is a function that the trees use and brine lacks.
type Missing struct {
	// Kind is "state" or "execution".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Uses counts the lines that name it.
	Uses int `json:"uses"`
}

// Report is the outcome of a check.
type Report struct {
	// Findings are sorted by file and line, and Missing by falling use.
	Findings []Finding `json:"findings"`
	Missing  []Missing `json:"missing"`
	// Files counts the files in the trees.
	Files    int `json:"files"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
}

type checker struct {
	functions *function.Registry
	states    *state.Registry
	findings  []Finding
	files     map[string]bool
	// These hold the reaction files that the settings name. An entry of the first becomes true once its file is found.
	reactionsInTree map[treeFile]bool
	reactionsOnDisk map[string]bool

	ownFunctions, ownStates siteModules
	// ownCode names the modules in _tops, _pillar, _engines and _returners, by kind.
	ownCode map[string][]string
	// controller is nil unless the settings have one.
	controller *config.Controller
}

// Run checks the master and minion files of a settings folder, and the trees that they name.
func Run(ctx context.Context, source config.Source) (*Report, error) {
	c := &checker{files: map[string]bool{}, ownCode: map[string][]string{}}
	c.functions = builtin.Functions().With(&c.ownFunctions)
	c.states = builtin.States().With(siteStates{&c.ownStates})

	for _, settings := range c.settings(source) {
		stateTree := fileserver.StateOptions(settings)
		stateTree.Index = "" // it would be written
		if err := c.tree(ctx, settings, stateTree, false); err != nil {
			return nil, fmt.Errorf("read the state tree: %w", err)
		}
		if err := c.tree(ctx, settings, fileserver.PillarOptions(settings), true); err != nil {
			return nil, fmt.Errorf("read the pillar tree: %w", err)
		}

		c.namedCode(settings)
		if len(c.files) == 0 {
			c.settingFault(Warning, "file_roots and pillar_roots hold no files; "+
				"name the trees with --file-root and --pillar-root")
		}
	}

	return c.report(), nil
}

// settings reports on each file, and returns the settings whose trees are in use.
func (c *checker) settings(source config.Source) (serving []*config.Common) {
	controller, err := config.LoadController(source)
	hasController := err != nil ||
		exists(value.Text(controller.Opts.At("conf_file"))) || hasFile(controller.Dir, "master")
	if err != nil {
		c.settingFault(Error, err.Error()+"; the controller's trees were not checked")
	} else if hasController {
		c.review(&controller.Common)
		c.api(controller)
		c.controller = controller
		serving = append(serving, &controller.Common)
	}

	// An id that is given is neither looked up in DNS nor cached.
	overrides := map[string]string{"id": "check"}
	maps.Copy(overrides, source.Overrides)
	agent, err := config.LoadAgent(config.Source{Dir: source.Dir, Overrides: overrides})
	if err != nil {
		c.settingFault(Error, err.Error()+"; the agent's trees were not checked")
		return serving
	}

	c.review(&agent.Common)
	// A join token, which no file here shows, would let it start.
	if agent.FileClient != "local" && agent.SaltPin() != "" {
		if err := uplink.CheckTrust(agent); err != nil {
			c.settingFault(Warning, err.Error())
		}
	}
	if hasFile(agent.Dir, "proxy") {
		c.proxy(source)
	}

	if !hasController || agent.FileClient == "local" {
		serving = append(serving, &agent.Common)
	}
	return serving
}

func (c *checker) api(controller *config.Controller) {
	if controller.RestCherrypy.Len() == 0 {
		return
	}

	web, err := controller.HTTP()
	if err != nil {
		c.settingFault(Error, err.Error())
		return
	}
	c.review(&config.Common{Warnings: web.Warnings})
}

func (c *checker) proxy(source config.Source) {
	proxy, err := config.LoadProxy(source)
	if err != nil {
		c.settingFault(Error, err.Error())
		return
	}
	c.review(&proxy.Common)
}

// hasFile reports whether a settings folder has a main file, or the folder that it includes.
func hasFile(dir, name string) bool {
	return exists(filepath.Join(dir, name)) || exists(filepath.Join(dir, name+".d"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c *checker) review(settings *config.Common) {
	for _, refusal := range settings.Refusals {
		c.settingFault(Error, refusal)
	}
	for _, warning := range settings.Warnings {
		c.settingFault(Warning, warning)
	}
}

// settingFault adds a finding for a message of package config, which may start with "file:line: ".
func (c *checker) settingFault(severity Severity, text string) {
	finding := Finding{File: "settings", Severity: severity, Message: text}
	place, message, _ := strings.Cut(text, ": ")
	if filepath.IsAbs(place) {
		finding.File, finding.Message = place, message
		for range 2 { // a column may follow the line
			colon := strings.LastIndexByte(finding.File, ':')
			if line, err := strconv.Atoi(finding.File[colon+1:]); err == nil {
				finding.File, finding.Line = finding.File[:colon], line
			}
		}
	}
	c.findings = append(c.findings, finding)
}

func (c *checker) report() *Report {
	slices.SortFunc(c.findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Severity, b.Severity),
			cmp.Compare(a.Message, b.Message),
		)
	})

	// The lists are never nil, so that JSON has [] for an empty one.
	findings := append([]Finding{}, slices.Compact(c.findings)...)
	r := &Report{Findings: findings, Missing: []Missing{}, Files: len(c.files)}
	uses := map[callee]int{}
	for _, finding := range r.Findings {
		if finding.Severity == Warning {
			r.Warnings++
			continue
		}
		r.Errors++
		if finding.missing.name != "" {
			uses[finding.missing]++
		}
	}

	for f, count := range uses {
		r.Missing = append(r.Missing, Missing{f.kind, f.name, count})
	}

	slices.SortFunc(r.Missing, func(a, b Missing) int {
		return cmp.Or(cmp.Compare(b.Uses, a.Uses), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return r
}
