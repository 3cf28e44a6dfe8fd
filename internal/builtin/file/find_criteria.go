package file

import (
	"cmp"
	"errors"
	"fmt"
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

// newCriterion reads one option of file.find.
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
	if err != nil {
		return nil, err
	}

	return func(f candidate) (bool, error) {
		match, err := re.Match(filepath.Base(f.path))
		return match != nil, err
	}, nil
}

func textMatches(pattern string) (criterion, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil, err
	}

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
	}, nil
}

func typeIs(letters string) (criterion, error) {
	if strings.Trim(letters, "abcdflps, ") != "" {
		return nil, errors.New("a type is one of a, b, c, d, f, l, p and s")
	}

	// The letter a stands for any type. A link also has the type of what it leads to.
	return func(f candidate) (bool, error) {
		hasType := strings.ContainsAny(letters, "a"+kindOf(f).letter)
		return hasType || strings.Contains(letters, "l") && isLink(f.path), nil
	}, nil
}

func ownedBy(
	c *function.Call, accounts *fileops.Accounts, names string, idIn func(fileops.Details) int,
) (criterion, error) {
	var ids []int
	for _, name := range splitList(names) {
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
	if digits != "" {
		last := len(digits) - 1
		if power := strings.IndexByte("bkmgt", digits[last]); power >= 0 {
			digits, unit = digits[:last], math.Pow(1024, float64(power))
		}
	}
	count, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil {
		return nil, errors.New("a size looks like 512, +10k or -1.5m")
	}

	// Without a sign, 10k means from 10k up to 11k.
	least, most := count*unit, count*unit+unit-1
	switch strings.TrimSpace(setting)[0] {
	case '+':
		most = math.Inf(1)
	case '-':
		least, most = 0, least
	}

	return func(f candidate) (bool, error) {
		size := float64(f.Size())
		return least <= size && size <= most, nil
	}, nil
}

var ageUnits = map[string]time.Duration{
	"w": 7 * 24 * time.Hour, "d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second,
}

func ageIs(setting string) (criterion, error) {
	rest, newer := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(setting, " ", "")), "-")

	// Add up its terms, each a number and a unit, which is days if left out.
	var age time.Duration
	for rest != "" {
		tail := strings.TrimLeft(rest, "+.0123456789")
		count, err := strconv.ParseFloat(rest[:len(rest)-len(tail)], 64)
		unit := tail[:min(1, len(tail))]
		length, known := ageUnits[cmp.Or(unit, "d")]
		if err != nil || !known {
			return nil, errors.New("an age looks like 1w2d or -30m")
		}

		age += time.Duration(count * float64(length))
		rest = tail[len(unit):]
	}

	moment := time.Now().Add(-age)
	return func(f candidate) (bool, error) { return f.ModTime().After(moment) == newer, nil }, nil
}
