package yaml

import (
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/brinemesh/brine/internal/lang/value"
)

// lazyPattern returns a pattern for a whole text. It is compiled on first use, which keeps the program's start fast.
func lazyPattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)$`) })
}

// The spellings of numbers in YAML 1.1.
var (
	intPattern   = lazyPattern(`[-+]?(?:0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(?::[0-5]?[0-9])*)`)
	floatPattern = lazyPattern(`(?:[-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*(?:[eE][-+][0-9]+)?` + // 1.5, .5, 1.5e+3
		`|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*` + // 1:30.5, in base 60
		`|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)`)
)

// implicitTag returns the type that text has when written without quotes.
func implicitTag(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON",
		"no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return "!!bool"
	}

	switch {
	case strings.IndexByte("+-.0123456789", text[0]) < 0:
		// No number starts so, which spares most text the patterns.
	case intPattern().MatchString(text):
		return "!!int"
	case floatPattern().MatchString(text):
		return "!!float"
	}
	return "!!str"
}

// scalar returns the value of a scalar node as Salt reads it.
func scalar(node *yamlv3.Node) (value.Value, error) {
	tag, text := node.Tag, node.Value
	// With neither quotes nor a tag, the library has guessed the type, and mostly by the rules of YAML 1.2.
	if node.Style == 0 {
		tag = implicitTag(text)
	}

	switch tag {
	case "!!str", "!!timestamp", "!!python/unicode":
		return value.Str(text), nil
	case "!!null":
		return value.None, nil
	case "!!bool":
		if word := strings.ToLower(text); implicitTag(word) == tag {
			return value.Bool(slices.Contains([]string{"yes", "true", "on"}, word)), nil
		}
	case "!!int":
		if n, ok := parseInt(text); ok {
			return n, nil
		}
	case "!!float":
		if f, ok := parseFloat(text); ok {
			return value.Float(f), nil
		}
	case "!!binary":
		if data, err := base64.StdEncoding.DecodeString(withoutSpace(text)); err == nil {
			return value.Bytes(data), nil
		}
	}

	if node.Style == 0 { // such as 0x_, which has no digits
		return value.Str(text), nil
	}
	return nil, badTag(node)
}

// standardScalar is scalar without Salt's changes to YAML 1.1.
func standardScalar(node *yamlv3.Node) (value.Value, error) {
	text, untagged := node.Value, node.Style == 0
	if (untagged || node.Tag == "!!timestamp") && isTimestamp(text) {
		return timestamp(text), nil
	}

	isInt := untagged && implicitTag(text) == "!!int" || !untagged && node.Tag == "!!int"
	if isInt && strings.HasPrefix(text, "0") {
		if n, ok := parseInt("+" + text); ok { // with a sign, a leading zero means octal
			return n, nil
		}
	}
	return scalar(node)
}

// cutSign returns a number's text without its sign and underscores.
func cutSign(text string) (digits string, negative bool) {
	digits = strings.ReplaceAll(text, "_", "")
	digits, negative = strings.CutPrefix(digits, "-")
	if negative {
		return digits, true
	}
	return strings.TrimPrefix(digits, "+"), false
}

// parseInt reads an integer of any size, in base 2, 8, 10, 16 or 60.
func parseInt(text string) (value.Value, bool) {
	digits, negative := cutSign(text)
	base := 10
	switch {
	case strings.HasPrefix(digits, "0b"):
		base, digits = 2, digits[2:]
	case strings.HasPrefix(digits, "0x"):
		base, digits = 16, digits[2:]
	case strings.HasPrefix(digits, "0") && text[0] != '0':
		base = 8 // Salt keeps file modes decimal, but a signed number is no mode.
	}

	// Colons separate the digits of base 60. Any other number is one part.
	total, sixty := new(big.Int), big.NewInt(60)
	for part := range strings.SplitSeq(digits, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, false
		}
		total.Add(total.Mul(total, sixty), n)
	}

	if negative {
		total.Neg(total)
	}
	return value.FromBig(total), true
}

// parseFloat reads a float in base 10 or 60. One that is out of range reads as infinity.
func parseFloat(text string) (float64, bool) {
	digits, negative := cutSign(strings.ToLower(text))
	total := 0.0
	switch digits {
	case ".nan":
		return math.NaN(), true
	case ".inf":
		total = math.Inf(1)
	default:
		weight := 1.0
		for _, part := range slices.Backward(strings.Split(digits, ":")) {
			f, err := strconv.ParseFloat(part, 64)
			if err != nil && !errors.Is(err, strconv.ErrRange) {
				return 0, false
			}
			total += float64(f * weight) // the conversion forbids a fused multiply-add
			weight *= 60
		}
	}

	if negative {
		total = -total
	}
	return total, true
}
