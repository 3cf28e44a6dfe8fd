package yaml

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
)

// timestampPattern matches what YAML 1.1 takes for a date, or a date and a time.
var timestampPattern = lazyPattern(`\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?` +
	`(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?`)

// timestampParts splits a date and a time into the groups that the constants below name.
var timestampParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+)-(\d+)-(\d+)\D+(\d+)(:\d\d:\d\d)\.?(\d*)\s*(Z|[-+])?(\d*):?(\d*)$`)
})

const (
	yearPart = 1 + iota
	monthPart
	dayPart
	hourPart
	minuteAndSecondPart
	fractionPart
	zoneSignPart
	zoneHourPart
	zoneMinutePart
)

func isTimestamp(text string) bool {
	return len(text) > 4 && text[4] == '-' && timestampPattern().MatchString(text)
}

// timestamp respells a text that isTimestamp accepts as Python prints it.
func timestamp(text string) value.Timestamp {
	parts := timestampParts().FindStringSubmatch(text)
	if parts == nil {
		return value.Timestamp(text) // a date has only one spelling
	}

	twoDigits := func(part int) string {
		n, _ := strconv.Atoi(parts[part]) // a part that was left out is 0
		return fmt.Sprintf("%02d", n)
	}

	date := parts[yearPart] + "-" + twoDigits(monthPart) + "-" + twoDigits(dayPart)
	text = date + " " + twoDigits(hourPart) + parts[minuteAndSecondPart]
	if microseconds := (parts[fractionPart] + "000000")[:6]; microseconds != "000000" {
		text += "." + microseconds
	}
	if sign := parts[zoneSignPart]; sign != "" {
		text += strings.Replace(sign, "Z", "+", 1) + twoDigits(zoneHourPart) + ":" + twoDigits(zoneMinutePart)
	}
	return value.Timestamp(text)
}
