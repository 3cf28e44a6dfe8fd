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
var timestampPattern = pattern(`\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?` +
	`(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?`)

var timestampParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+)-(\d+)-(\d+)\D+(\d+)(:\d\d:\d\d)\.?(\d*)\s*(Z|[-+])?(\d*):?(\d*)$`)
})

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

	text = parts[1] + "-" + twoDigits(2) + "-" + twoDigits(3) + " " + twoDigits(4) + parts[5]
	if microseconds := (parts[6] + "000000")[:6]; microseconds != "000000" {
		text += "." + microseconds
	}
	if sign := parts[7]; sign != "" {
		text += strings.Replace(sign, "Z", "+", 1) + twoDigits(8) + ":" + twoDigits(9)
	}
	return value.Timestamp(text)
}
