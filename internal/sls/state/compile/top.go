package compile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// section is what one top file says of one environment.
type section struct {
	// from is the environment that holds the file.
	from, path, env string
	targets         *value.Dict
}

// topReader reads top files into sections.
type topReader struct {
	*tree
	sections []section
	errors   Errors
}

func (r *topReader) settings() *config.Settings { return r.call.Env.Settings }

// Envs returns the environments of the selections, or base if there are none.
func Envs(selected []Selection) []string {
	if len(selected) == 0 {
		return []string{"base"}
	}
	envs := make([]string, len(selected))
	for i, selection := range selected {
		envs[i] = selection.Saltenv
	}
	return envs
}

// Top returns what the top files select for this agent. It follows the
// settings state_top, saltenv, state_top_saltenv, env_order,
// top_file_merging_strategy and default_top. Faults come back as Errors.
func Top(c *function.Call) ([]Selection, error) {
	t, err := openTree(c)
	if err != nil {
		return nil, err
	}

	pillar, err := c.Pillar()
	if err != nil {
		return nil, err
	}

	r := &topReader{tree: t}
	name := cmp.Or(r.settings().StateTop, "top.sls")
	if path, _, ok := fileserver.ParseURL(name, ""); ok {
		name = path
	}

	envs := r.environments()
	for _, env := range envs {
		if _, err := r.files.Stat(env, strings.TrimPrefix(name, "/")); !errors.Is(err, fs.ErrNotExist) {
			r.read(env, strings.TrimPrefix(name, "/"), map[string]bool{})
		}
	}

	subject := topfile.Subject{
		ID: c.Env.ID, Grains: c.Grains(), Pillar: pillar, Nodegroups: c.Env.Settings.Nodegroups,
	}
	m := &topMatcher{topReader: r, subject: subject}
	for _, s := range r.merge(envs) {
		if only := r.settings().Saltenv; only == "" || only == s.env {
			m.match(s, s.targets)
		}
	}

	if len(r.errors) > 0 {
		return nil, r.errors
	}
	if err := m.addMasterTops(); err != nil {
		return nil, err
	}
	return m.selected, nil
}

// addMasterTops adds what the master_tops setting gives, whatever saltenv says.
func (m *topMatcher) addMasterTops() error {
	tops, err := m.call.Env.Tops(m.call)
	if err != nil {
		return Errors{"master_tops failed: " + err.Error()}
	}

	for env, listed := range tops.All() {
		var given []string
		for _, name := range entries(listed) {
			given = append(given, value.Text(name))
		}

		selection := m.choose(value.Text(env))
		first, second := selection.Names, given
		if m.call.Env.Settings.MasterTopsFirst {
			first, second = second, first
		}
		second = slices.DeleteFunc(second, func(name string) bool { return slices.Contains(first, name) })
		selection.Names = slices.Concat(first, second)
	}
	return nil
}

// environments returns those whose top files are read, in order.
func (r *topReader) environments() []string {
	if only := cmp.Or(r.settings().Saltenv, r.settings().StateTopSaltenv); only != "" {
		return []string{only}
	}
	return r.known()
}

// known returns the environments that exist, and that env_order does not leave out.
func (r *topReader) known() []string {
	names := append([]string{"base"}, r.files.EnvNames()...)
	if ordered := r.settings().EnvOrder; len(ordered) > 0 {
		names = slices.Clone(ordered)
	}

	var envs []string
	for _, name := range names {
		if r.files.HasEnv(name) && !slices.Contains(envs, name) {
			envs = append(envs, name)
		}
	}
	return envs
}

func (r *topReader) fault(s section, format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf("The top file '%s:%s' %s", s.from, s.path, fmt.Sprintf(format, args...)))
}

// read adds the sections of a top file, and of those that it includes.
func (r *topReader) read(from, path string, seen map[string]bool) {
	seen[path] = true
	s := section{from: from, path: path}
	data, err := r.render(from, path, "")
	document, isDict := data.(*value.Dict)
	if err != nil {
		r.fault(s, "failed to render: %v", err)
	} else if !isDict && value.Truth(data) {
		r.fault(s, "does not render to a dictionary")
	}

	for env, v := range document.All() {
		s.env = value.Text(env)
		if s.env == "include" || value.IsNone(v) {
			continue
		}
		s.targets, isDict = v.(*value.Dict)
		if !isDict {
			r.fault(s, "must give the targets of '%s' as a dictionary", s.env)
			continue
		}
		r.sections = append(r.sections, s)
	}

	for _, pattern := range entries(document.At("include")) {
		names, err := r.expand(from, value.Text(pattern))
		if err != nil {
			r.fault(s, "cannot include '%s': %v", value.Text(pattern), err)
		}

		for _, sls := range names {
			// Salt passes over an include that names nothing.
			if path, ok := render.FindSLS(r.files.Env(from), sls); ok && !seen[path] {
				r.read(from, path, seen)
			}
		}
	}
}

// merge returns one section for each environment, as top_file_merging_strategy says.
func (r *topReader) merge(envs []string) []section {
	var merged []section

	// A target that is there already is replaced, or with combine gets the further names.
	add := func(s section, combine bool) {
		at := slices.IndexFunc(merged, func(m section) bool { return m.env == s.env })
		if at < 0 {
			at = len(merged)
			merged = append(merged, section{s.from, s.path, s.env, value.NewDict()})
		}

		for target, listed := range s.targets.All() {
			if earlier, ok := merged[at].targets.Get(value.Text(target)); ok && combine {
				listed = union(earlier, listed)
			}
			merged[at].targets.Set(value.Text(target), listed)
		}
	}

	// take adds what the top file of from says of env, or of every environment if env is empty.
	take := func(from, env string) {
		for _, s := range r.sections {
			if s.from == from && (env == "" || s.env == env) {
				add(s, false)
			}
		}
	}

	switch r.settings().TopFileMergingStrategy {
	case "merge_all":
		for _, s := range r.sections {
			add(s, true)
		}
	case "same":
		// Each environment goes by its own top file, or by default_top's if it has none.
		for _, env := range envs {
			if slices.ContainsFunc(r.sections, func(s section) bool { return s.from == env }) {
				take(env, env)
			} else {
				take(cmp.Or(r.settings().DefaultTop, "base"), env)
			}
		}
	default:
		// base's top file decides. Another counts only for its own environment, if base says nothing of that.
		take("base", "")
		for _, env := range envs {
			if !slices.ContainsFunc(merged, func(m section) bool { return m.env == env }) {
				take(env, env)
			}
		}
	}

	return merged
}

func union(first, second value.Value) value.Value {
	all := slices.Clone(entries(first))
	for _, entry := range entries(second) {
		if !value.Contains(all, entry) {
			all = append(all, entry)
		}
	}
	return value.NewList(all...)
}

// topMatcher collects what the sections select for one agent.
type topMatcher struct {
	*topReader
	subject  topfile.Subject
	selected []Selection
}

// choose adds names to an environment's selection, which it starts if there is none yet.
func (m *topMatcher) choose(env string, names ...string) *Selection {
	at := slices.IndexFunc(m.selected, func(s Selection) bool { return s.Saltenv == env })
	if at < 0 {
		at = len(m.selected)
		m.selected = append(m.selected, Selection{Saltenv: env})
	}
	m.selected[at].Names = append(m.selected[at].Names, names...)
	return &m.selected[at]
}

// match chooses what is listed under each target that selects the agent.
func (m *topMatcher) match(s section, targets *value.Dict) {
	for target, v := range targets.All() {
		listed, isList := value.Sequence(v)
		if !isList {
			m.fault(s, "must give the SLS names under '%s' as a list", value.Text(target))
			continue
		}

		selects, err := m.subject.Selects(target, listed)
		if err != nil {
			m.fault(s, "has a bad %v", err)
		} else if selects {
			m.choose(s.env)
			m.chooseAll(s, listed)
		}
	}
}

// chooseAll takes the entries under a target: SLS names, "env: name" pairs, and subfilters with further targets.
func (m *topMatcher) chooseAll(s section, listed []value.Value) {
	for _, entry := range listed {
		options, _ := entry.(*value.Dict)
		switch key, v := pair(entry); {
		case options.Has("subfilter"):
			narrower, _ := options.At("subfilter").(*value.Dict)
			m.match(s, narrower)
		case key == "" && !value.IsNone(entry):
			m.choose(s.env, value.Text(entry))
		case key != "match" && slices.Contains(m.known(), key):
			m.choose(key, value.Text(v))
		}
	}
}
