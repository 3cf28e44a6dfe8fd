package locale

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
)

// The lists by which locale-gen works.
const (
	supportedList = "/usr/share/i18n/SUPPORTED"
	wantedList    = "/etc/locale.gen"
)

func availableLocales(ctx context.Context) ([]string, error) {
	output, err := systool.Run(ctx, "locale", "-a")
	return linefile.SplitLines(output), err
}

func isAvailable(ctx context.Context, locale string) (bool, error) {
	locales, err := availableLocales(ctx)
	return slices.ContainsFunc(locales, sameAs(locale)), err
}

// generate makes a locale available.
func generate(c *function.Call, locale string) error {
	name := cmp.Or(strings.Fields(locale)...)
	if err := checkName(name); err != nil {
		return err
	}
	if !systool.Installed(c.Ctx, "locale-gen") || !fileops.Exists(supportedList) {
		return runLocaledef(c.Ctx, name)
	}

	// locale-gen generates what its list has, and drops every other locale.
	if err := addToWantedList(c, name); err != nil {
		return err
	}
	if _, err := systool.Run(c.Ctx, "locale-gen"); err != nil {
		return err
	}

	found, err := isAvailable(c.Ctx, name)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("locale-gen did not generate %s", name)
	}
	return nil
}

func runLocaledef(ctx context.Context, name string) error {
	source, codeset := split(name)
	charmap := strings.Replace(cmp.Or(codeset, "UTF-8"), "utf8", "UTF-8", 1)
	_, err := systool.Run(ctx, "localedef", "-i", source, "-f", charmap, name)
	return err
}

// addToWantedList lists a locale as supportedList spells it, in the place of a commented line if there is one.
func addToWantedList(c *function.Call, name string) error {
	supported, err := linefile.Lines(supportedList)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(supported, sameAs(name))
	if at < 0 {
		return fmt.Errorf("%s does not list the locale %s", supportedList, name)
	}
	entry := strings.TrimSpace(supported[at])

	_, err = linefile.Change(c.Ctx, c.LockDir(), wantedList, func(lines []string) []string {
		if slices.ContainsFunc(lines, sameAs(entry)) {
			return lines
		}

		commented := slices.IndexFunc(lines, func(line string) bool { return strings.Trim(line, "# \t") == entry })
		if commented < 0 {
			return append(lines, entry)
		}
		return slices.Replace(lines, commented, commented+1, entry)
	})
	return err
}
