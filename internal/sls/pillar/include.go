package pillar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// envFiles loads the SLS files of one environment.
type envFiles struct {
	*compilation
	env string
	// optional holds the names that ignore_missing covers.
	optional []string
	// own holds what each file said itself, without its includes. A file that
	// is included again gives only that, which also ends a cycle.
	own map[string]*value.Dict
	// open holds the files whose includes are being loaded.
	open []string
}

// load returns an SLS with its includes, or nil.
func (f *envFiles) load(sls string, defaults *value.Dict) *value.Dict {
	path, found := render.FindSLS(f.tree.Env(f.env), sls)
	if !found {
		if !slices.Contains(f.optional, sls) {
			f.fail("Specified SLS '%s' in environment '%s' is not available on the salt master", sls, f.env)
		}
		return nil
	}
	if file, _ := f.tree.Env(f.env).Lookup(path); file.Fault != "" {
		f.fail("Specified SLS '%s' in environment '%s' is not available: %s", sls, f.env, file.Fault)
		return nil
	}

	source := render.Source{Name: path, Saltenv: f.env, SLS: sls, Vars: value.Clone(defaults.Copy())}
	data := f.render(fmt.Sprintf("SLS '%s'", sls), source)
	f.own[sls] = data
	if !data.Has("include") {
		return data
	}

	declared, _ := data.Delete(value.Str("include"))
	includes, isList := value.Sequence(declared)
	if !isList {
		f.fail("Include Declaration in SLS '%s' is not formed as a list", sls)
		return data
	}

	f.open = append(f.open, sls)
	defer func() { f.open = f.open[:len(f.open)-1] }()

	var layers []*value.Dict
	for _, entry := range includes {
		layers = append(layers, f.include(source, entry, defaults)...)
	}

	// A later layer wins.
	if f.settings.PillarIncludesOverrideSLS {
		layers = slices.Insert(layers, 0, data)
	} else {
		layers = append(layers, data)
	}

	merged := value.NewDict()
	for _, layer := range layers {
		f.merge(merged, layer)
	}
	return merged
}

// include loads one entry of an include list: a name, or a name with key and defaults.
func (f *envFiles) include(from render.Source, entry value.Value, defaults *value.Dict) (layers []*value.Dict) {
	var options *value.Dict
	if named, ok := entry.(*value.Dict); ok && named.Len() > 0 {
		entry = named.Keys()[0]
		given, _ := named.Lookup(entry)
		options, _ = given.(*value.Dict)
		defaults, _ = options.At("defaults").(*value.Dict)

		badOptions := options == nil && value.Truth(given)
		badDefaults := defaults == nil && value.Truth(options.At("defaults"))
		if named.Len() > 1 || badOptions || badDefaults {
			f.fail("The include of '%s' in SLS '%s' must hold a dictionary with key or defaults",
				value.Text(entry), from.SLS)
			return nil
		}
	}

	if _, isList := value.Sequence(entry); isList {
		f.fail("An include in SLS '%s' is a list instead of a name", from.SLS)
		return nil
	}

	for _, sls := range f.resolve(from, value.Text(entry)) {
		// With new defaults a file may say something else, so it is rendered again, unless that would be a cycle.
		_, seen := f.own[sls]
		if !seen || options.Has("defaults") && !slices.Contains(f.open, sls) {
			layers = appendUnder(layers, options.At("key"), f.load(sls, defaults))
			// In Salt, a file named in full wins over its own includes, whatever pillar_includes_override_sls says.
			if strings.HasPrefix(value.Text(entry), ".") || !f.settings.PillarIncludesOverrideSLS {
				continue
			}
		}
		layers = appendUnder(layers, options.At("key"), f.own[sls])
	}
	return layers
}

// appendUnder adds data to layers, nested under a key such as users:deploy, which may be None.
func appendUnder(layers []*value.Dict, key value.Value, data *value.Dict) []*value.Dict {
	if data.Len() == 0 {
		return layers
	}
	if value.Truth(key) {
		for _, step := range slices.Backward(strings.Split(value.Text(key), ":")) {
			data = value.NewDict().Set(step, data)
		}
	}
	return append(layers, data)
}

// resolve expands an included name. Each leading dot after the first goes up one folder.
func (f *envFiles) resolve(from render.Source, name string) []string {
	bare := strings.TrimLeft(name, ".")
	steps := strings.Split(from.Name, "/")
	dots := len(name) - len(bare)
	if dots == 0 {
		return f.expand(f.env, name)
	}

	folder := steps[:max(0, len(steps)-dots)]
	relative := f.expand(f.env, strings.Join(append(folder, bare), "."))

	// Salt also looks for a relative name at the top of the tree.
	if absolute := f.expand(f.env, bare); !f.exists(relative[0]) && f.exists(absolute[0]) {
		return absolute
	}
	return relative
}

func (f *envFiles) exists(sls string) bool {
	_, found := render.FindSLS(f.tree.Env(f.env), sls)
	return found
}
