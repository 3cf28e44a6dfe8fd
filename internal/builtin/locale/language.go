package locale

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// settingsFile returns the file that holds the machine's LANG.
func settingsFile(c *function.Call) string {
	if value.Text(c.Grains().At("os_family")) == "Debian" {
		return "/etc/default/locale"
	}
	return "/etc/locale.conf"
}

// findLanguage returns the last setting of LANG, and its line or -1.
func findLanguage(lines []string) (locale string, at int) {
	for i, line := range slices.Backward(lines) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), "LANG="); ok {
			return strings.Trim(text, `"'`), i
		}
	}
	return "", -1
}

// setLanguage makes a locale the machine's LANG. The name must have passed checkName.
func setLanguage(c *function.Call, locale string) error {
	setting := `LANG="` + locale + `"`
	_, err := linefile.Change(c.Ctx, c.LockDir(), settingsFile(c), func(lines []string) []string {
		current, at := findLanguage(lines)
		if at < 0 {
			return append(lines, setting)
		}

		if current != locale {
			lines[at] = setting
		}
		return lines
	})
	return err
}
