// Package reg reads and changes the Windows registry.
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

// defaultName is how the value without a name is shown.
const defaultName = "(Default)"

var functions = []function.Function{
	{Name: "reg.key_exists", Run: function.With(keyExists), ReadOnly: true, Doc: "Return whether a key exists."},
	{Name: "reg.value_exists", Run: function.With(valueExists), ReadOnly: true, Doc: "Return whether a value exists."},
	{Name: "reg.list_keys", Run: listing(listKeys), ReadOnly: true, Doc: "List the keys right below a key."},
	{Name: "reg.list_values", Run: listing(listValues), ReadOnly: true, Doc: "Describe each value of a key."},
	{Name: "reg.read_value", Run: function.With(readValue), ReadOnly: true, Doc: "Describe a value."},
	{Name: "reg.set_value", Run: function.With(setValue), Doc: "Write a value, and make its key if need be."},
	{
		Name: "reg.delete_value", Run: function.With(deleteValue),
		Doc: "Remove a value, and return True, or None if there was none.",
	},
	{
		Name: "reg.delete_key_recursive", Run: function.With(deleteKey),
		Doc: "Remove a key with all below it, and list what went and what stayed.",
	},
	{Name: "reg.import_file", Run: function.With(importFile), Doc: "Fetch a .reg file, and have reg.exe import it."},
	{
		Name: "reg.broadcast_change", Run: function.Plain(broadcastChange),
		Doc: "Tell running programs that the environment has changed.",
	},
}

type locationArgs struct {
	Hive string `arg:"hive" doc:"HKLM, HKCU, HKU, HKCR or HKCC, or its long name"`
	Key  string `arg:"key" doc:"the key's path in the hive"`
}

func (a locationArgs) key(view viewArg) (Key, error) { return NewKey(a.Hive, a.Key, view.View32) }

type viewArg struct {
	View32 bool `arg:"use_32bit_registry=False" doc:"use the registry that 32-bit programs see"`
}

type valueNameArg struct {
	ValueName string `arg:"vname=None" doc:"the value's name; None stands for the key's default value"`
}

type dataArgs struct {
	Data value.Value `arg:"vdata=None" doc:"the data: text, a number, or for REG_MULTI_SZ a list"`
	Type string      `arg:"vtype=REG_SZ" doc:"REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD or REG_BINARY"`
}

type keyArgs struct {
	locationArgs
	viewArg
}

type valueArgs struct {
	locationArgs
	valueNameArg
	viewArg
}

func keyExists(_ *function.Call, a keyArgs) (value.Value, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return nil, err
	}

	exists, err := key.Exists()
	return value.Bool(exists), err
}

type valueExistsArgs struct {
	locationArgs
	ValueName function.Opt[string] `arg:"vname" doc:"the value's name; None stands for the key's default value"`
	viewArg
}

func valueExists(c *function.Call, a valueExistsArgs) (value.Value, error) {
	// Every key has a default value, set or not.
	if !a.ValueName.Set {
		return keyExists(c, keyArgs{a.locationArgs, a.viewArg})
	}

	key, err := a.key(a.viewArg)
	if err != nil {
		return nil, err
	}
	_, exists, err := key.Get(a.ValueName.Value)
	return value.Bool(exists), err
}

// failureText words the two failures that Salt returns and does not raise. Any other stays an error.
func failureText(key Key, err error) (value.Str, error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return value.Str("Cannot find key: " + key.String()), nil
	case errors.Is(err, fs.ErrPermission):
		return value.Str("Access is denied: " + key.String()), nil
	}
	return "", err
}

// listing makes a function that lists what a key holds. Without a key, that is the hive's root.
func listing(list func(Key, openKey) (*value.List, error)) function.Handler {
	return function.With(func(_ *function.Call, a keyArgs) (value.Value, error) {
		key, err := a.key(a.viewArg)
		if err != nil {
			return nil, err
		}

		var items *value.List
		err = key.with(toRead, func(opened openKey) (err error) {
			items, err = list(key, opened)
			return err
		})
		if err != nil {
			reason, err := failureText(key, err)
			return value.Tuple{value.False, reason}, err
		}
		return items, nil
	}, function.Default("key", value.None))
}

func listKeys(_ Key, opened openKey) (*value.List, error) {
	names, err := opened.subkeys()
	return value.StrList(names), err
}

func listValues(key Key, opened openKey) (*value.List, error) {
	names, err := opened.valueNames()
	if err != nil {
		return nil, err
	}

	values := value.NewList()
	for _, name := range names {
		data, err := opened.get(name)
		if err != nil {
			return nil, err
		}
		values.Append(describe(key, name).Set("vdata", data.Value()).Set("vtype", value.Str(data.TypeName())))
	}
	return values, nil
}

func describe(key Key, name string) *value.Dict {
	return value.NewDict().
		Set("hive", value.Str(key.Hive)).
		Set("key", value.Str(key.Path)).
		Set("vname", value.Str(cmp.Or(name, defaultName))).
		Set("vdata", value.None).
		Set("success", value.True)
}

func readValue(_ *function.Call, a valueArgs) (value.Value, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return nil, err
	}

	report := describe(key, a.ValueName)
	err = key.with(toRead, func(opened openKey) error {
		data, err := opened.get(a.ValueName)
		switch {
		case err == nil:
			report.Set("vdata", data.Value()).Set("vtype", value.Str(data.TypeName()))
		case !errors.Is(err, fs.ErrNotExist):
			return err
		case a.ValueName == "":
			report.Set("vdata", value.Str("(value not set)")).Set("vtype", value.Str(typeNames[typeText]))
		default:
			report.Set("success", value.False).Set("comment", value.Str("Cannot find "+a.ValueName+" in "+key.String()))
		}
		return nil
	})
	if err != nil {
		reason, err := failureText(key, err)
		return report.Set("success", value.False).Set("comment", reason), err
	}
	return report, nil
}

type setValueArgs struct {
	locationArgs
	valueNameArg
	dataArgs
	viewArg
	Volatile bool `arg:"volatile=False" doc:"let a key that is made last only until the next boot"`
}

func setValue(_ *function.Call, a setValueArgs) (value.Value, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return nil, err
	}
	data, err := NewData(a.Type, a.Data)
	if err != nil {
		return nil, err
	}

	if err := key.Set(a.ValueName, data, a.Volatile); err != nil {
		return nil, err
	}
	return value.True, nil
}

func deleteValue(_ *function.Call, a valueArgs) (value.Value, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return nil, err
	}

	if existed, err := key.DeleteValue(a.ValueName); !existed {
		return value.None, err
	}
	return value.True, nil
}

func deleteKey(c *function.Call, a keyArgs) (value.Value, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return nil, err
	}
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

type importFileArgs struct {
	Source string `arg:"source" doc:"the .reg file: a salt:// URL, a web address or a local path"`
	viewArg
}

func importFile(c *function.Call, a importFileArgs) (value.Value, error) {
	file, err := fetch.Get(c, fetch.Request{URL: a.Source})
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
	if a.View32 {
		view = "/reg:32"
	}
	_, err = systool.Run(c.Ctx, "reg", "import", path, view)
	return value.True, err
}

func broadcastChange(*function.Call) (value.Value, error) { return value.Bool(broadcast()), nil }
