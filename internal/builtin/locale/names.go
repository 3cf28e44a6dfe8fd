package locale

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
)

// split reads language_TERRITORY.codeset@modifier, which a character map may follow.
func split(locale string) (source, codeset string) {
	name, modifier, modified := strings.Cut(cmp.Or(strings.Fields(locale)...), "@")
	source, codeset, _ = strings.Cut(name, ".")
	if modified {
		source += "@" + modifier
	}
	return source, codeset
}

// sameAs returns a test that takes en_US.UTF-8 and en_US.utf8 for one locale.
func sameAs(locale string) func(string) bool {
	normal := func(locale string) string {
		source, codeset := split(locale)
		return strings.ToLower(source + "." + strings.ReplaceAll(codeset, "-", ""))
	}
	return func(other string) bool { return normal(other) == normal(locale) }
}

// checkName keeps out what a shell would act on, since shells read the settings file.
func checkName(name string) error {
	if strings.ContainsAny(name, "/\\\"'$`") || function.CheckWords("locale", name) != nil {
		return fmt.Errorf("%q is not the name of a locale", name)
	}
	return nil
}
