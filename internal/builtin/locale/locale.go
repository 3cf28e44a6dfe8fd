// Package locale generates locales, and sets the machine's own.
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
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	supportedList = "/usr/share/i18n/SUPPORTED"
	wantedList    = "/etc/locale.gen"
)

var functions = []function.Function{
	{Name: "locale.avail", Params: "locale:str", Platforms: function.Unix, ReadOnly: true, OldRun: avail, Doc: "Report whether a locale can be used."},
	{Name: "locale.gen_locale", Params: "locale:str, !verbose=False", Platforms: function.Linux, OldRun: genLocale, Doc: "Generate a locale, with locale-gen or else localedef."},
	{Name: "locale.get_locale", Platforms: function.Linux, ReadOnly: true, OldRun: getLocale, Doc: "Return the machine's LANG."},
	{Name: "locale.list_avail", Platforms: function.Unix, ReadOnly: true, OldRun: listAvail, Doc: "List the locales that can be used."},
	{Name: "locale.set_locale", Params: "locale:str", Platforms: function.Linux, OldRun: setLocale, Doc: "Set the machine's LANG, for later logins."},
}

// split reads language_TERRITORY.codeset@modifier, which a character map may follow.
func split(locale string) (source, codeset string) {
	name, modifier, modified := strings.Cut(cmp.Or(strings.Fields(locale)...), "@")
	if source, codeset, _ = strings.Cut(name, "."); modified {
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

func listAvail(c *function.Call) (value.Value, error) {
	output, err := systool.Run(c.Ctx, "locale", "-a")
	return value.StrList(linefile.SplitLines(output)), err
}

// Available reports whether a locale can be used.
func Available(ctx context.Context, locale string) (bool, error) {
	output, err := systool.Run(ctx, "locale", "-a")
	return slices.ContainsFunc(linefile.SplitLines(output), sameAs(locale)), err
}

func avail(c *function.Call) (value.Value, error) {
	found, err := Available(c.Ctx, c.Str("locale"))
	return value.Bool(found), err
}

// Generate makes a locale available.
func Generate(ctx context.Context, locale string) error {
	name := cmp.Or(strings.Fields(locale)...)
	if err := checkName(name); err != nil {
		return err
	}
	if _, found := process.Which("locale-gen"); !found || !fileops.Exists(supportedList) {
		source, codeset := split(name)
		_, err := systool.Run(ctx, "localedef", "-i", source, "-f", strings.Replace(cmp.Or(codeset, "UTF-8"), "utf8", "UTF-8", 1), name)
		return err
	}
	supported, err := linefile.Lines(supportedList)
	at := slices.IndexFunc(supported, sameAs(name))
	if err != nil || at < 0 {
		return cmp.Or(err, fmt.Errorf("%s does not list the locale %s", supportedList, name))
	}
	// locale-gen drops the locales that the list lacks, when it is next run.
	entry := strings.TrimSpace(supported[at])
	if _, err := linefile.Edit(wantedList, false, func(lines []string) []string {
		if slices.ContainsFunc(lines, sameAs(entry)) {
			return lines
		}
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.Trim(line, "# \t") == entry }); at >= 0 {
			return slices.Replace(lines, at, at+1, entry)
		}
		return append(lines, entry)
	}); err != nil {
		return err
	}
	if _, err := systool.Run(ctx, "locale-gen"); err != nil {
		return err
	}
	if found, err := Available(ctx, name); !found {
		return cmp.Or(err, fmt.Errorf("locale-gen did not generate %s", name))
	}
	return nil
}

func genLocale(c *function.Call) (value.Value, error) {
	return value.True, Generate(c.Ctx, c.Str("locale"))
}

// checkName keeps out what a shell would act on, since shells read the settings file.
func checkName(name string) error {
	if strings.ContainsAny(name, "/\\\"'$`") || function.CheckWords("locale", name) != nil {
		return fmt.Errorf("%q is not the name of a locale", name)
	}
	return nil
}

func settingsFile(c *function.Call) string {
	if value.Text(c.Grains().At("os_family")) == "Debian" {
		return "/etc/default/locale"
	}
	return "/etc/locale.conf"
}

// language returns the last setting of LANG, and its line or -1.
func language(lines []string) (locale string, at int) {
	for i, line := range slices.Backward(lines) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), "LANG="); ok {
			return strings.Trim(text, `"'`), i
		}
	}
	return "", -1
}

func getLocale(c *function.Call) (value.Value, error) {
	lines, err := linefile.Lines(settingsFile(c))
	locale, _ := language(lines)
	return value.Str(locale), err
}

// Set makes a locale the machine's LANG, and reports whether that was another.
func Set(c *function.Call, locale string, dry bool) (changed bool, err error) {
	if err := checkName(locale); err != nil {
		return false, err
	}
	return linefile.Edit(settingsFile(c), dry, func(lines []string) []string {
		setting := `LANG="` + locale + `"`
		if current, at := language(lines); at < 0 {
			return append(lines, setting)
		} else if current != locale {
			lines[at] = setting
		}
		return lines
	})
}

func setLocale(c *function.Call) (value.Value, error) {
	_, err := Set(c, c.Str("locale"), false)
	return value.True, err
}
