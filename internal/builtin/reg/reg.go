// Package reg reads and changes the Windows registry. The reg states build on its Key and Data.
package reg

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// DefaultName is how the value without a name is shown.
const DefaultName = "(Default)"

const (
	keyParams   = "hive:str, key:str, "
	valueParams = keyParams + "vname:str=None, "
	viewParam   = "use_32bit_registry:bool=False"
)

var functions = []function.Function{
	{Name: "reg.key_exists", Params: keyParams + viewParam, Platforms: function.Windows, ReadOnly: true, OldRun: onKey(keyExists), Doc: "Return whether a key exists."},
	{Name: "reg.value_exists", Params: keyParams + "vname:str, " + viewParam, Platforms: function.Windows, ReadOnly: true, OldRun: onKey(valueExists), Doc: "Return whether a value exists."},
	{Name: "reg.list_keys", Params: "hive:str, key:str=None, " + viewParam, Platforms: function.Windows, ReadOnly: true, OldRun: onKey(listing(listKeys)), Doc: "List the keys right below a key."},
	{Name: "reg.list_values", Params: "hive:str, key:str=None, " + viewParam, Platforms: function.Windows, ReadOnly: true, OldRun: onKey(listing(listValues)), Doc: "Describe each value of a key."},
	{Name: "reg.read_value", Params: valueParams + viewParam, Platforms: function.Windows, ReadOnly: true, OldRun: onKey(readValue), Doc: "Describe a value, or without vname the key's default value."},
	{Name: "reg.set_value", Params: valueParams + "vdata=None, vtype:str='REG_SZ', " + viewParam + ", volatile:bool=False", Platforms: function.Windows, OldRun: onKey(setValue),
		Doc: "Write a value, and make its key if need be.\n\nA key made with volatile lasts until the next boot."},
	{Name: "reg.delete_value", Params: valueParams + viewParam, Platforms: function.Windows, OldRun: onKey(deleteValue), Doc: "Remove a value, and return True, or None if there was none."},
	{Name: "reg.delete_key_recursive", Params: keyParams + viewParam, Platforms: function.Windows, OldRun: onKey(deleteKey), Doc: "Remove a key with all below it, and list what went and what stayed."},
	{Name: "reg.import_file", Params: "source:str, " + viewParam, Platforms: function.Windows, OldRun: importFile, Doc: "Fetch a .reg file, and have reg.exe import it."},
	{Name: "reg.broadcast_change", Platforms: function.Windows, OldRun: broadcastChange, Doc: "Tell running programs that the environment has changed."},
}

type keyFunction func(*function.Call, Key) (value.Value, error)

func onKey(run keyFunction) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		key, err := NewKey(c.Str("hive"), c.Str("key"), c.Bool("use_32bit_registry"))
		if err != nil {
			return nil, err
		}
		return run(c, key)
	}
}

func keyExists(_ *function.Call, key Key) (value.Value, error) {
	exists, err := key.Exists()
	return value.Bool(exists), err
}

func valueExists(c *function.Call, key Key) (value.Value, error) {
	if !c.Has("vname") { // every key has a default value, set or not
		return keyExists(c, key)
	}
	_, exists, err := key.Get(c.Str("vname"))
	return value.Bool(exists), err
}

// excuse words the two failures that Salt returns and does not raise.
func excuse(key Key, err error) (value.Str, error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return value.Str("Cannot find key: " + key.String()), nil
	case errors.Is(err, fs.ErrPermission):
		return value.Str("Access is denied: " + key.String()), nil
	}
	return "", err
}

func listing(list func(Key, openKey) (*value.List, error)) keyFunction {
	return func(_ *function.Call, key Key) (value.Value, error) {
		var items *value.List
		err := key.with(toRead, func(opened openKey) (err error) {
			items, err = list(key, opened)
			return err
		})
		if err != nil {
			reason, err := excuse(key, err)
			return value.Tuple{value.False, reason}, err
		}
		return items, nil
	}
}

func listKeys(_ Key, opened openKey) (*value.List, error) {
	names, err := opened.subkeys()
	return value.StrList(names), err
}

func listValues(key Key, opened openKey) (*value.List, error) {
	names, err := opened.valueNames()
	values := value.NewList()
	for _, name := range names {
		data, err := opened.get(name)
		if err != nil {
			return nil, err
		}
		values.Append(describe(key, name).Set("vdata", data.Value()).Set("vtype", value.Str(data.TypeName())))
	}
	return values, err
}

func describe(key Key, name string) *value.Dict {
	return value.NewDict().Set("hive", value.Str(key.Hive)).Set("key", value.Str(key.Path)).
		Set("vname", value.Str(cmp.Or(name, DefaultName))).Set("vdata", value.None).Set("success", value.True)
}

func readValue(c *function.Call, key Key) (value.Value, error) {
	name := c.Str("vname")
	report := describe(key, name)
	err := key.with(toRead, func(opened openKey) error {
		data, err := opened.get(name)
		exists, err := found(err)
		switch {
		case exists:
			report.Set("vdata", data.Value()).Set("vtype", value.Str(data.TypeName()))
		case err != nil:
		case name == "":
			report.Set("vdata", value.Str("(value not set)")).Set("vtype", value.Str(typeNames[typeText]))
		default:
			report.Set("success", value.False).Set("comment", value.Str("Cannot find "+name+" in "+key.String()))
		}
		return err
	})
	if err != nil {
		reason, err := excuse(key, err)
		return report.Set("success", value.False).Set("comment", reason), err
	}
	return report, nil
}

func setValue(c *function.Call, key Key) (value.Value, error) {
	data, err := NewData(c.Str("vtype"), c.Value("vdata"))
	if err != nil {
		return nil, err
	}
	return value.True, key.Set(c.Str("vname"), data, c.Bool("volatile"))
}

func deleteValue(c *function.Call, key Key) (value.Value, error) {
	if existed, err := key.DeleteValue(c.Str("vname")); !existed {
		return value.None, err
	}
	return value.True, nil
}

func deleteKey(c *function.Call, key Key) (value.Value, error) {
	if exists, err := key.Exists(); !exists {
		return value.False, err
	}
	if err := key.CheckDeletable(); err != nil {
		return nil, err
	}
	deleted, failures := key.DeleteTree()
	failed := value.NewList()
	for _, failure := range failures {
		failed.Append(value.Str(failure.Error()))
		c.Retcode = function.RetcodeFailed
	}
	return value.NewDict().Set("Deleted", value.StrList(deleted)).Set("Failed", failed), nil
}

func importFile(c *function.Call) (value.Value, error) {
	file, err := fetch.Get(c, fetch.Request{URL: c.Str("source")})
	if err != nil {
		return nil, err
	}
	content, err := file.OpenLocal()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	path, err := fileops.Spool("", ".reg", content)
	if err != nil {
		return nil, err
	}
	defer os.Remove(path)
	view := "/reg:64"
	if c.Bool("use_32bit_registry") {
		view = "/reg:32"
	}
	_, err = systool.Run(c.Ctx, "reg", "import", path, view)
	return value.True, err
}

func broadcastChange(*function.Call) (value.Value, error) { return value.Bool(broadcast()), nil }
