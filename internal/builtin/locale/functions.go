package locale

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "locale.avail", Run: function.With(avail), Platforms: function.Unix, ReadOnly: true,
		Doc: "Report whether a locale can be used.",
	},
	{
		Name: "locale.gen_locale", Run: function.With(genLocale),
		Doc: "Generate a locale, with locale-gen or else localedef.",
	},
	{
		Name: "locale.get_locale", Run: function.Plain(getLocale), ReadOnly: true,
		Doc: "Return the machine's LANG.",
	},
	{
		Name: "locale.list_avail", Run: function.Plain(listAvail), Platforms: function.Unix, ReadOnly: true,
		Doc: "List the locales that can be used.",
	},
	{
		Name: "locale.set_locale", Run: function.With(setLocale),
		Doc: "Set the machine's LANG, for later logins.",
	},
}

type localeArgs struct {
	Locale string `arg:"locale" doc:"the locale, such as en_GB.UTF-8"`
}

func avail(c *function.Call, args localeArgs) (value.Value, error) {
	found, err := isAvailable(c.Ctx, args.Locale)
	return value.Bool(found), err
}

func listAvail(c *function.Call) (value.Value, error) {
	locales, err := availableLocales(c.Ctx)
	return value.StrList(locales), err
}

type generateArgs struct {
	localeArgs
	_ function.Refused `arg:"verbose=False"`
}

func genLocale(c *function.Call, args generateArgs) (value.Value, error) {
	return value.True, generate(c, args.Locale)
}

func getLocale(c *function.Call) (value.Value, error) {
	lines, err := linefile.Lines(settingsFile(c))
	if err != nil {
		return value.None, err
	}

	locale, _ := findLanguage(lines)
	return value.Str(locale), nil
}

func setLocale(c *function.Call, args localeArgs) (value.Value, error) {
	if err := checkName(args.Locale); err != nil {
		return value.None, err
	}
	return value.True, setLanguage(c, args.Locale)
}
