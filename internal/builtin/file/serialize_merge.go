package file

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// existingData is a file into which merge_if_exists merges the dataset.
type existingData struct {
	text string
	mark textfile.Mark
	data value.Value
}

// readExisting gives None as the data of a file that is missing or empty.
func (a serializeArgs) readExisting(path string, f format) (existingData, error) {
	old := existingData{data: value.None}
	if found, err := isRegular(path); !found {
		return old, err
	}
	if f.read == nil {
		return old, errors.New("this serializer cannot be read back, as merge_if_exists needs")
	}

	data, err := fileops.Read(path)
	if err != nil {
		return old, err
	}
	data, err = a.decode(data)
	if err != nil {
		return old, err
	}
	old.mark = textfile.MarkOf(data)
	old.text, err = textfile.Decode([]byte(data))
	if err != nil || strings.TrimSpace(old.text) == "" {
		return old, err
	}

	// Unless told otherwise, the file is read as it is written.
	written, options := flatten(a.SerializerOpts), value.NewDict()
	if separator, ok := written.Get("separator"); ok {
		options.Set("separator", separator)
	}
	if value.Truth(written.At("quoting")) {
		options.Set("quoting", value.False) // which means "take the quotes off"
	}

	old.data, err = f.read(old.text, options.Update(flatten(a.DeserializerOpts)))
	return old, err
}

// merged returns before with more merged in. It copies each map that it changes,
// so another key that is an alias of that map keeps its value.
func merged(before, more *value.Dict) *value.Dict {
	after := before.Copy()
	for key, now := range more.All() {
		date := value.Timestamp(value.Text(key)) // a state file has a date as text
		if _, found := before.Lookup(date); found {
			key = date
		}

		was, _ := before.Lookup(key)
		wasDict, _ := was.(*value.Dict)
		if nowDict, _ := now.(*value.Dict); wasDict != nil && nowDict != nil {
			now = merged(wasDict, nowDict)
		}
		_ = after.Put(key, now) // it is a key already
	}

	return after
}

// sameData is value.Equal, except that true, 1 and 1.0 differ, as they do to the program that reads the file.
func sameData(a, b value.Value) bool { return value.Equal(a, b) && value.Repr(a) == value.Repr(b) }

// dataDiff returns the old and new values of the keys that a merge changed, at any depth.
func dataDiff(before, after *value.Dict) *value.Dict {
	changes := value.NewDict()
	for key, now := range after.All() {
		was, existed := before.Lookup(key)
		if !existed {
			was = value.Str("<_null_>")
		} else if sameData(was, now) {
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
