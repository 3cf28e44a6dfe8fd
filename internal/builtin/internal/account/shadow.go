package account

import (
	"strconv"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/lang/value"
)

// ageNames holds Salt's names for each count of days: as an argument, and as a key of shadow.info.
var ageNames = [...]struct{ argument, key string }{
	accounts.LastChange:   {"date", "lstchg"},
	accounts.MinDays:      {"mindays", "min"},
	accounts.MaxDays:      {"maxdays", "max"},
	accounts.WarnDays:     {"warndays", "warn"},
	accounts.InactiveDays: {"inactdays", "inact"},
	accounts.Expiry:       {"expire", "expire"},
}

// AgeArgument returns the name of the argument that sets a count of days.
func AgeArgument(age accounts.Age) string { return ageNames[age].argument }

// ParseAge reads a number of days, -1 for none, or a date where the count is one.
func ParseAge(age accounts.Age, text string) (int, error) {
	if days, err := strconv.Atoi(text); err == nil && days >= accounts.Unset {
		return days, nil
	}
	if age != accounts.LastChange && age != accounts.Expiry {
		return 0, function.BadArgument("%s must be a number of days, or -1", AgeArgument(age))
	}

	date, err := time.Parse(time.DateOnly, text)
	if err != nil || date.Unix() < 0 {
		return 0, function.BadArgument("%s must be YYYY-MM-DD, a number of days since 1970, or -1", AgeArgument(age))
	}
	return accounts.DayOf(date), nil
}

// DescribeShadow returns what shadow.info does. For nil, every field is empty.
func DescribeShadow(shadow *accounts.Shadow) *value.Dict {
	if shadow == nil {
		described := value.NewDict().Set("name", value.Str("")).Set("passwd", value.Str(""))
		for _, names := range ageNames {
			described.Set(names.key, value.Str(""))
		}
		return described
	}

	described := value.NewDict().Set("name", value.Str(shadow.Name)).Set("passwd", value.Str(shadow.Hash))
	for age, names := range ageNames {
		described.Set(names.key, value.Int(shadow.Days[age]))
	}
	return described
}
