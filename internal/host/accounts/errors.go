package accounts

import (
	"fmt"
	"strings"
)

// RefusedError says that the accounts are not as a change needs them, or that the change did not take.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

func refusef(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

// InvalidError reports a name or a field that no account can have. It never quotes the text, which may be secret.
type InvalidError struct{ Reason string }

func (e *InvalidError) Error() string { return e.Reason }

func invalidf(format string, args ...any) error { return &InvalidError{fmt.Sprintf(format, args...)} }

func errNeedsShadowUtils(what string) error {
	return fmt.Errorf("%s needs shadow-utils (usermod), which is not installed", what)
}

// CheckField returns an *InvalidError for text that would spill into another field or entry.
func CheckField(what, text string) error {
	if strings.ContainsAny(text, ":\r\n\x00") {
		return invalidf("%s cannot hold a colon or a line break", what)
	}
	return nil
}

// CheckName returns an *InvalidError for what cannot be the name of an account.
func CheckName(name string) error {
	if name == "" || name[0] == '-' || strings.Contains(name, ",") {
		return invalidf("a name cannot be empty, start with a dash or hold a comma")
	}
	return CheckField("a name", name)
}
