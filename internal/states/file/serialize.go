package file

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
)

func serialize(c *state.Call, path string) (state.Plan, error) {
	if !c.Bool("create") && !fileops.IsFile(path) {
		return unchanged("File %s is not present and is not set for creation", path)
	}
	format, formatErr := chooseFormat(c)
	data, dataErr := dataset(c)
	wanted, wantedErr := file.WantedAt(&c.Call, path)
	perms, err := file.Perms(&c.Call, "mode")
	if err = cmp.Or(formatErr, dataErr, wantedErr, err); err != nil {
		return state.Plan{}, err
	}
	wanted.Perms = perms
	existing := value.None
	if c.Bool("merge_if_exists") && fileops.IsFile(path) {
		if existing, err = readData(c, path, format); err != nil {
			return refuse("read the data in %s: %w", path, err)
		}
	}
	before, _ := existing.(*value.Dict)
	after, _ := data.(*value.Dict)
	if value.Truth(existing) && (before == nil || after == nil) {
		return refuse("merge_if_exists needs a dictionary, both in %s and as the dataset", path)
	} else if before != nil && after != nil {
		if data = value.Merge(value.Clone(before), after, false); value.Equal(data, before) {
			return planFile(c, wanted) // its layout and comments stay
		}
	}
	text, err := format.write(c, data, flatten(c.List("serializer_opts")))
	if err == nil {
		text, err = file.Encode(&c.Call, text+"\n")
	}
	if err != nil {
		return state.Plan{}, err
	}
	wanted.Content = file.Literal(text)
	plan, err := planFile(c, wanted)
	if merged, _ := data.(*value.Dict); before != nil && merged != nil && !wanted.HideDiff && plan.Changes != nil {
		plan.Changes.Set("diff", dataDiff(before, merged))
	}
	return plan, err
}

func chooseFormat(c *state.Call) (format, error) {
	if c.Str("serializer") != "" && c.Str("formatter") != "" {
		return format{}, errors.New("only one of serializer and formatter is permitted")
	}
	name := strings.ToLower(cmp.Or(c.Str("serializer"), c.Str("formatter"), "yaml"))
	chosen, known := formats[name]
	if !known {
		return chosen, fmt.Errorf("brine does not implement the serializer '%s': it has yaml, json, configparser, keyvalue and python", name)
	}
	for param, allowed := range map[string]string{"serializer_opts": chosen.writeOptions, "deserializer_opts": chosen.readOptions} {
		for _, key := range flatten(c.List(param)).Keys() {
			if !slices.Contains(strings.Fields(allowed), value.Text(key)) {
				return chosen, fmt.Errorf("brine does not implement '%s' in the %s of %s", value.Text(key), param, name)
			}
		}
	}
	return chosen, nil
}

func dataset(c *state.Call) (value.Value, error) {
	if c.Has("dataset") == (c.Str("dataset_pillar") != "") {
		return nil, errors.New("give exactly one of dataset and dataset_pillar")
	}
	if c.Has("dataset") {
		return c.Value("dataset"), nil
	}
	pillar, err := c.Pillar()
	if err != nil {
		return nil, err
	}
	return lookUp(pillar, "pillar", c.Value("dataset_pillar"), ":")
}

// flatten joins a list of dictionaries into one.
func flatten(items []value.Value) *value.Dict {
	all := value.NewDict()
	for _, item := range items {
		if pairs, ok := item.(*value.Dict); ok {
			all.Update(pairs)
		} else {
			all.Set(value.Text(item), value.None)
		}
	}
	return all
}

func readData(c *state.Call, path string, f format) (value.Value, error) {
	if f.read == nil {
		return nil, errors.New("this serializer cannot be read back, as merge_if_exists needs")
	}
	text, err := fileops.Read(path)
	if err == nil {
		text, err = textfile.Decode([]byte(text))
	}
	if err != nil || strings.TrimSpace(text) == "" {
		return value.None, err
	}
	return f.read(text, flatten(c.List("deserializer_opts")))
}

// dataDiff returns the old and new values of the keys that a merge changed, at any depth.
func dataDiff(before, after *value.Dict) *value.Dict {
	changes := value.NewDict()
	for key, now := range after.All() {
		was, existed := before.Lookup(key)
		if !existed {
			was = value.Str("<_null_>")
		} else if value.Equal(was, now) {
			continue
		}
		entry := value.NewDict().Set("new", now).Set("old", was)
		wasDict, _ := was.(*value.Dict)
		if nowDict, _ := now.(*value.Dict); wasDict != nil && nowDict != nil {
			entry = dataDiff(wasDict, nowDict)
		}
		_ = changes.Put(key, entry) // it is a key already
	}
	return changes
}
