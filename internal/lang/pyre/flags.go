package pyre

import "strings"

// Flags change how a pattern is read. They have Python's values, so a number from a state file converts directly.
type Flags int

// The flags of Python's re module.
const (
	IgnoreCase Flags = 2
	// Locale acts as ASCII: it is always the C locale.
	Locale    Flags = 4
	Multiline Flags = 8
	DotAll    Flags = 16
	// Unicode is the default.
	Unicode Flags = 32
	Verbose Flags = 64
	ASCII   Flags = 256
)

// ParseFlag returns the flag with one of Python's names, such as "MULTILINE" or "M", in either case.
func ParseFlag(name string) (Flags, bool) {
	switch strings.ToUpper(name) {
	case "NOFLAG":
		return 0, true
	case "I", "IGNORECASE":
		return IgnoreCase, true
	case "L", "LOCALE":
		return Locale, true
	case "M", "MULTILINE":
		return Multiline, true
	case "S", "DOTALL":
		return DotAll, true
	case "U", "UNICODE":
		return Unicode, true
	case "X", "VERBOSE":
		return Verbose, true
	case "A", "ASCII":
		return ASCII, true
	}

	return 0, false
}

func (f Flags) has(flags Flags) bool { return f&flags != 0 }

func (f Flags) asciiOnly() bool { return f.has(ASCII | Locale) }
