package file

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func serialize(c *state.Call, path string) (state.Plan, error) {
	info, err := fileops.LookBehind(path)
	if err != nil {
		return state.Plan{}, err
	}
	if !c.Bool("create") && (info == nil || !info.Mode().IsRegular()) {
		return unchanged("File %s is not present and is not set for creation", path)
	}

	format, formatErr := chooseFormat(c)
	data, dataErr := dataset(c)
	wanted, wantedErr := WantedAt(&c.Call, path)
	perms, err := Perms(&c.Call, "mode")
	if err = cmp.Or(formatErr, dataErr, wantedErr, err); err != nil {
		return state.Plan{}, err
	}
	wanted.Perms = perms

	old := existing{data: value.None}
	if c.Bool("merge_if_exists") {
		old, err = readExisting(c, path, format)
		if err != nil {
			return refuse("read the data in %s: %w", path, err)
		}
	} else if len(c.List("deserializer_opts")) > 0 {
		c.Warn("deserializer_opts has no effect without merge_if_exists.")
	}

	before, _ := old.data.(*value.Dict)
	after, _ := data.(*value.Dict)
	if value.Truth(old.data) && (before == nil || after == nil) {
		return refuse("merge_if_exists needs a dictionary, both in %s and as the dataset", path)
	}
	merges := before != nil && after != nil
	if merges {
		after = merged(before, format.respell(after))
		if sameData(after, before) {
			return planFile(c, wanted) // its layout and comments stay
		}
		data = after
	}

	wanted.Content, err = serialized(c, format, data, old)
	if err != nil {
		return state.Plan{}, err
	}
	plan, err := planFile(c, wanted)
	if merges && StandIn(&c.Call, wanted.Path, perms) == "" && plan.Changes != nil {
		plan.Changes.Set("diff", dataDiff(before, after))
	}
	return plan, err
}

// serialized writes data with the byte order mark and the line ends of the file that it was merged into, if any.
func serialized(c *state.Call, f format, data value.Value, old existing) (*Content, error) {
	text, err := f.write(c, data, flatten(c.List("serializer_opts")))
	if err != nil {
		return nil, err
	}
	text += "\n"
	if !strings.Contains(text, "\r\n") {
		text = textedit.KeepLineEnds(old.text, text)
	}

	text, err = old.mark.Save(text)
	if err != nil {
		return nil, err
	}
	text, err = Encode(&c.Call, text)
	return Literal(text), err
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
