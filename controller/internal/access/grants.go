package access

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/targeting"
)

// callKind is where a function runs.
type callKind string

const (
	onAgents callKind = "local"
	asRunner callKind = "runner"
	asWheel  callKind = "wheel"
)

// rolePrefix names a role among grants.
const rolePrefix = "@role:"

// proxyFunction runs whatever its argument names, so it needs the grant ".*". Nobody who grants test.* means to allow
// that.
const proxyFunction = "test.cross_test"

// call is a function with its arguments.
type call struct {
	kind     callKind
	function string
	args     []value.Value
	kwargs   *value.Dict
}

// grants is what a list in Salt's grammar allows. The zero value allows nothing.
type grants struct {
	admin bool
	rules []rule
	// viewer holds the rules of that role, which only look.
	viewer []rule
}

// rule allows some functions.
type rule struct {
	// scope is what follows "@": runner, wheel, or the name of one of their modules. It is empty for agents.
	scope string
	// target is nil for all agents.
	target *targeting.Matcher
	// function is nil for all.
	function *pyre.Regexp
	// forms, unless nil, holds the only shapes of arguments that are allowed.
	forms []form
}

// allows reports whether the rule allows the call, on whichever agents it is for.
func (r rule) allows(c call) bool {
	return r.names(c) && (r.forms == nil || slices.ContainsFunc(r.forms, func(f form) bool { return f.allows(c) }))
}

// names reports whether the rule is about the call's function.
func (r rule) names(c call) bool {
	name := c.function
	module, short, _ := strings.Cut(c.function, ".")

	// A rule under @MODULE names its functions without the module.
	switch {
	case (r.scope == "") != (c.kind == onAgents):
		return false
	case c.function == proxyFunction && r.function != nil:
		return false
	case r.scope == "" || r.covers(c.kind):
	case r.scope == module:
		name = short
	default:
		return false
	}

	return matches(r.function, name)
}

func (r rule) covers(p callKind) bool { return strings.TrimSuffix(r.scope, "s") == string(p) }

// allowing returns the rules that allow a call somewhere.
func (g grants) allowing(c call) []rule {
	if g.admin {
		return []rule{{}}
	}
	return slices.DeleteFunc(slices.Concat(g.rules, g.viewer), func(r rule) bool { return !r.allows(c) })
}

// allowsAll reports whether every function of a place is allowed, on all agents and with any arguments.
func (g grants) allowsAll(p callKind) bool {
	return g.admin || slices.ContainsFunc(g.rules, func(r rule) bool {
		everywhere := r.target == nil && (p == onAgents && r.scope == "" || r.covers(p))
		return everywhere && r.function == nil && r.forms == nil
	})
}

// reaches reports whether one of the rules is for an agent.
func reaches(rules []rule, agent string) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.isFor(agent) })
}

func (r rule) isFor(agent string) bool {
	if r.target == nil {
		return true
	}
	hit, err := r.target.Match(targeting.Agent{ID: agent})
	return err == nil && hit
}

// viewerGrants show neither pillar, nor files, nor command lines.
func viewerGrants() value.Value {
	only := func(names ...string) *value.List {
		return value.StrList([]string{"(" + strings.Join(names, "|") + `)\Z`})
	}
	return value.NewList(
		value.NewDict().Set("*", only(
			`test\.(ping|version)`, `grains\.(items|item|get|ls)`, `status\.(uptime|loadavg|meminfo|cpuinfo|time)`,
			`disk\.(usage|percent|inodeusage)`, `network\.(interfaces|ip_addrs6?)`, `pkg\.list_pkgs`,
			`sys\.(doc|list_functions|list_modules)`,
		)),
		value.NewDict().Set("@runner", only(`manage\.(status|up|versions|present|not_present)`, `cache\.grains`)),
		value.NewDict().Set("@wheel", only(`key\.(list|list_all|name_match|finger)`, `minions\.connected`)),
		value.Str("@jobs"),
	)
}

// parser reads grants.
type parser struct{ nodegroups targeting.Nodegroups }

func (p parser) grants(list value.Value) (g grants, err error) {
	for _, item := range value.Items(list) {
		var rules []rule
		switch item := item.(type) {
		case value.Str:
			rules, err = p.word(&g, string(item))
		case *value.Dict:
			rules, err = p.scoped(item)
		default:
			err = errors.New("it is neither a name nor a target with a list of functions")
		}

		if err != nil {
			return grants{}, fmt.Errorf("the grant %s: %w", value.Repr(item), err)
		}
		g.rules = append(g.rules, rules...)
	}

	return g, nil
}

func (p parser) word(g *grants, word string) ([]rule, error) {
	role, isRole := strings.CutPrefix(word, rolePrefix)
	scope, isScope := strings.CutPrefix(word, "@")

	switch {
	case isRole && admin.Role(role) == admin.RoleAdmin:
		g.admin = true
		return nil, nil
	case isRole && admin.Role(role) == admin.RoleViewer:
		viewer, err := p.grants(viewerGrants())
		g.viewer = viewer.rules
		return nil, err
	case isRole:
		return nil, errors.New("the roles are admin and viewer")
	case isScope && scope == "":
		return nil, errors.New("@ must be followed by runner, wheel or the name of a module")
	case isScope:
		return []rule{{scope: scope}}, nil
	}

	return functionRules(rule{}, value.Str(word))
}

func (p parser) scoped(entry *value.Dict) (rules []rule, err error) {
	if entry.Len() != 1 {
		return nil, errors.New("it must have one target; start each with its own dash")
	}

	key := value.Text(entry.Keys()[0])
	var base rule
	if scope, ok := strings.CutPrefix(key, "@"); ok && scope != "" {
		base.scope = scope
	} else if key != "*" {
		base.target, err = targeting.Parse(targeting.Target{Type: targeting.Compound, Expr: key}, p.nodegroups)
		if err != nil {
			return nil, err
		}
		if base.target.UsesGrains() || base.target.UsesPillar() {
			return nil, errors.New("its target rests on grains, an address or pillar, " +
				"all of which an agent can sway; name agents by id")
		}
	}

	functions, _ := entry.Lookup(entry.Keys()[0])
	for _, item := range value.Items(functions) {
		more, err := functionRules(base, item)
		if err != nil {
			return nil, err
		}
		rules = append(rules, more...)
	}
	return rules, nil
}

// functionRules reads a pattern, or a map from one to the arguments that it may have.
func functionRules(base rule, item value.Value) (_ []rule, err error) {
	if limited, ok := item.(*value.Dict); ok {
		if limited.Len() != 1 {
			return nil, errors.New("a function with arguments must stand alone; start each with its own dash")
		}

		item = limited.Keys()[0]
		// The function's name was taken for a target.
		if item == value.Str("args") || item == value.Str("kwargs") {
			return nil, errors.New("a function with arguments must stand under a target, " +
				"as in {'*': [{cmd.run: {args: [uptime]}}]}")
		}

		shapes, _ := limited.Lookup(item)
		base.forms = []form{}
		for _, shape := range value.Items(shapes) {
			f, err := parseForm(shape)
			if err != nil {
				return nil, err
			}
			base.forms = append(base.forms, f)
		}
	}

	if text, ok := item.(value.Str); !ok || text == "" {
		return nil, errors.New("a function must be given as a regular expression")
	}

	base.function, err = parsePattern(item)
	return []rule{base}, err
}
