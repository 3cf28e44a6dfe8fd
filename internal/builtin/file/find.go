package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

var findFunctions = []function.Function{
	{Name: "file.find", Params: "path:str, *args, mindepth:int=0, maxdepth:int=None, test:bool=False, **kwargs(are the criteria and the actions)", OldRun: find,
		Doc: "List the paths below a folder that meet every criterion.\n\n" +
			"The criteria are name, iname, regex, iregex, type, owner (or user), group, size, mtime and grep. The actions are print, delete and exec."},
}

// candidate is a path under review, with what it leads to.
type candidate struct {
	path string
	fs.FileInfo
}

type (
	criterion func(candidate) (bool, error)
	action    func(candidate) (value.Value, error)
)

type finder struct {
	criteria []criterion
	actions  []action
	results  []value.Value
}

func find(c *function.Call) (value.Value, error) {
	f, err := newFinder(c)
	if err != nil {
		return nil, err
	}
	visit := func(path string, _ fs.FileInfo, depth int) error {
		if depth >= c.Int("mindepth") {
			if err := f.review(path); err != nil {
				return err
			}
		}
		if c.Has("maxdepth") && depth >= c.Int("maxdepth") {
			return fs.SkipDir
		}
		return nil
	}
	for _, top := range fileops.Glob(Path(c, "path")) {
		if err = visit(top, nil, 0); err == nil && fileops.IsDir(top) {
			err = fileops.Walk(c.Ctx, top, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return nil, err
		}
	}
	slices.SortStableFunc(f.results, func(a, b value.Value) int {
		order, _ := value.Compare(a, b) // unlike values keep their places
		return order
	})
	return value.NewList(f.results...), nil
}

func newFinder(c *function.Call) (*finder, error) {
	options, f := c.Extra.Copy(), &finder{}
	for _, word := range texts(c.Rest) {
		options.Set(word, value.Str(map[string]string{"delete": "f", "print": "path"}[word]))
	}
	for key, v := range options.All() {
		name, setting := value.Text(key), value.Text(v)
		switch {
		case strings.HasPrefix(name, "_"):
		case setting == "" || value.IsNone(v):
			return nil, function.BadArgument("option '%s' needs a value", name)
		case name == "print":
			f.actions = append(f.actions, printer(c, listed(setting)))
		case name == "exec":
			f.actions = append(f.actions, executor(c, setting))
		default:
			meets, err := newCriterion(c, name, setting)
			if err != nil {
				return nil, function.BadArgument("option '%s': %v", name, err)
			}
			if f.criteria = append(f.criteria, meets); name == "delete" {
				f.actions = append(f.actions, deleter(c.Bool("test")))
			}
		}
	}
	if len(f.actions) == 0 {
		f.actions = []action{printer(c, []string{"path"})}
	}
	return f, nil
}

func (f *finder) review(path string) error {
	info, err := status(path, true)
	if errors.Is(err, errNotFound) {
		return fs.SkipDir // it has just gone
	}
	if err != nil {
		return err
	}
	for _, meets := range f.criteria {
		if ok, err := meets(candidate{path, info}); !ok {
			return err
		}
	}
	for _, act := range f.actions {
		result, err := act(candidate{path, info})
		if err != nil {
			return err
		}
		f.results = append(f.results, result)
	}
	return nil
}

func listed(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func newCriterion(c *function.Call, name, setting string) (criterion, error) {
	switch name {
	case "name":
		return func(f candidate) (bool, error) { return glob.Match(setting, filepath.Base(f.path)), nil }, nil
	case "iname":
		return func(f candidate) (bool, error) {
			return glob.Match(strings.ToLower(setting), strings.ToLower(filepath.Base(f.path))), nil
		}, nil
	case "regex":
		return nameMatches(setting, 0)
	case "iregex":
		return nameMatches(setting, pyre.IgnoreCase)
	case "grep":
		return textMatches(setting)
	case "type", "delete":
		return typeIs(setting)
	case "owner", "user":
		return ownedBy(c, fileops.Users, setting, func(d fileops.Details) int { return d.UID })
	case "group":
		return ownedBy(c, fileops.Groups, setting, func(d fileops.Details) int { return d.GID })
	case "size":
		return sizeIs(setting)
	case "mtime":
		return ageIs(setting)
	}
	return nil, errors.New("there is no such option")
}

func nameMatches(pattern string, flags pyre.Flags) (criterion, error) {
	re, err := pyre.Compile(pattern, flags)
	return func(f candidate) (bool, error) {
		match, err := re.Match(filepath.Base(f.path))
		return match != nil, err
	}, err
}

func textMatches(pattern string) (criterion, error) {
	re, err := pyre.Compile(pattern, 0)
	return func(f candidate) (bool, error) {
		if !f.Mode().IsRegular() {
			return false, nil
		}
		text, err := fileops.Read(f.path)
		if err != nil {
			return false, err
		}
		match, err := re.Search(text)
		return match != nil, err
	}, err
}

func typeIs(letters string) (criterion, error) {
	if strings.Trim(letters, "abcdflps, ") != "" {
		return nil, errors.New("a type is one of a, b, c, d, f, l, p and s")
	}
	return func(f candidate) (bool, error) {
		return strings.ContainsAny(letters, "a"+kindOf(f).letter) || strings.Contains(letters, "l") && isLink(f.path), nil
	}, nil
}

func ownedBy(c *function.Call, accounts *fileops.Accounts, names string, idIn func(fileops.Details) int) (criterion, error) {
	var ids []int
	for _, name := range listed(names) {
		owner := accounts.Find(c.Ctx, value.Str(name))
		if !owner.Known() {
			return nil, cmp.Or(owner.Err(), fmt.Errorf("there is no account '%s'", name))
		}
		ids = append(ids, owner.ID)
	}
	return func(f candidate) (bool, error) { return slices.Contains(ids, idIn(fileops.DetailsOf(f))), nil }, nil
}

func sizeIs(setting string) (criterion, error) {
	digits, unit := strings.ToLower(strings.Trim(setting, "+- ")), 1.0
	if power := strings.Index("bkmgt", digits[max(len(digits)-1, 0):]); power >= 0 && digits != "" {
		digits, unit = digits[:len(digits)-1], math.Pow(1024, float64(power))
	}
	count, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil {
		return nil, errors.New("a size looks like 512, +10k or -1.5m")
	}
	least, most := count*unit, count*unit+unit-1
	switch strings.TrimSpace(setting)[0] {
	case '+':
		most = math.Inf(1)
	case '-':
		least, most = 0, least
	}
	return func(f candidate) (bool, error) { return least <= float64(f.Size()) && float64(f.Size()) <= most, nil }, nil
}

func ageIs(setting string) (criterion, error) {
	rest, newer := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(setting, " ", "")), "-")
	lengths := map[string]time.Duration{"w": 7 * 24 * time.Hour, "d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second}
	var age time.Duration
	for rest != "" {
		tail := strings.TrimLeft(rest, "+.0123456789")
		count, err := strconv.ParseFloat(rest[:len(rest)-len(tail)], 64)
		unit := tail[:min(1, len(tail))]
		length, known := lengths[cmp.Or(unit, "d")]
		if err != nil || !known {
			return nil, errors.New("an age looks like 1w2d or -30m")
		}
		age, rest = age+time.Duration(count*float64(length)), tail[len(unit):]
	}
	moment := time.Now().Add(-age)
	return func(f candidate) (bool, error) { return f.ModTime().After(moment) == newer, nil }, nil
}

func printer(c *function.Call, fields []string) action {
	return func(f candidate) (value.Value, error) {
		row := value.NewList()
		for _, field := range fields {
			v, err := f.field(c, field)
			if err != nil || len(fields) == 1 {
				return v, err
			}
			row.Append(v)
		}
		return row, nil
	}
}

func (f candidate) field(c *function.Call, name string) (value.Value, error) {
	switch name {
	case "path":
		return value.Str(f.path), nil
	case "name":
		return value.Str(filepath.Base(f.path)), nil
	case "type":
		return value.Str(kindOf(f).letter), nil
	case "mode":
		return value.Int(f.Mode().Perm()), nil
	case "mtime":
		return value.Int(f.ModTime().Unix()), nil
	case "size", "user", "group":
		return describe(c, f).At(name), nil
	case "md5":
		if !f.Mode().IsRegular() {
			return value.Str(""), nil
		}
		sum, err := HashFile(f.path, "md5")
		return value.Str(sum), err
	}
	return nil, function.BadArgument("print takes path, name, type, mode, mtime, size, user, group and md5")
}

func deleter(dry bool) action {
	return func(f candidate) (value.Value, error) {
		if dry {
			return value.Str(f.path), nil
		}
		return value.Str(f.path), fileops.Remove(f.path)
	}
}

// executor splits the command before it puts the path in, so that no file's name can add arguments.
func executor(c *function.Call, command string) action {
	return func(f candidate) (value.Value, error) {
		words, err := Words(value.Str(command))
		if err != nil {
			return nil, err
		}
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "{}", f.path)
		}
		if c.Bool("test") {
			return value.Str(strings.Join(words, " ") + ":\n\n"), nil
		}

		result, err := RunTool(c, words, value.NewDict().Set("rstrip", value.False))
		return value.Str(fmt.Sprintf("%s:\n%s\n", strings.ReplaceAll(command, "{}", f.path), value.Text(result.At("stdout")))), err
	}
}
