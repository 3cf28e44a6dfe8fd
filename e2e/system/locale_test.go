package system

import "testing"

func TestLocale(t *testing.T) {
	m := newMachine(t, "locale-gen")
	m.write("/etc/locale.gen", "# nl_BE ISO-8859-1\n")
	m.write("/etc/default/locale", "LC_TIME=C\nLANG=C\n")
	m.sh("rm -f /usr/lib/locale/locale-archive")
	// A locale of one-byte characters is much the quickest to generate.
	m.same(m.converge(`nl_BE: locale.present`), `{"locale": "nl_BE"}`)
	m.expect("cat /etc/locale.gen; LC_ALL=nl_BE date -d 2020-01-01 +%B", "nl_BE ISO-8859-1\njanuari")
	m.settled(`C.UTF-8: locale.present`)
	m.refuse(`xx_YY.UTF-8: locale.present`, "does not list")

	m.same(m.converge(`nl_BE: locale.system`), `{"locale": "nl_BE"}`)
	m.expect("cat /etc/default/locale", "LC_TIME=C\nLANG=\"nl_BE\"")
	m.same(m.call("locale.get_locale"), `"nl_BE"`)
	m.refuse(`"$(id)": locale.system`, "not the name")

	m.run("without locale-gen", func(m *machine) {
		m.sh("rm $(command -v locale-gen)")
		m.converge(`de_AT.ISO-8859-1: locale.present`)
		m.expect("LC_ALL=de_AT.ISO-8859-1 date -d 2020-03-02 +%A", "Montag")
	})
}
