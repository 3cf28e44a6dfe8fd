package grains

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// distroGrains names the system from the texts of os-release, lsb-release and centos-release.
func distroGrains(osRelease, lsbRelease, centosRelease string) *value.Dict {
	info, lsb := table(osRelease, "="), table(lsbRelease, "=")
	id, release, codename := info["ID"], info["VERSION_ID"], info["VERSION_CODENAME"]
	fullName := cmp.Or(info["NAME"], lsb["DISTRIB_ID"], "Linux")
	_, nickname, _ := strings.Cut(info["VERSION"], "(")
	nickname, _, _ = strings.Cut(nickname, ")")
	name, family := classify(id, info["ID_LIKE"], fullName)
	// Salt takes os-release at its word only for these. For the others, lsb-release comes first.
	byOSRelease := []string{"almalinux", "astra", "debian", "linuxmint", "mendel", "pop", "rocky", "ubuntu"}
	g := value.NewDict()
	if slices.Contains(byOSRelease, id) {
		codename = cmp.Or(codename, nickname)
	} else {
		release = cmp.Or(lsb["DISTRIB_RELEASE"], release)
		if _, stated := info["VERSION_CODENAME"]; !stated { // Fedora states an empty one
			codename = info["PRETTY_NAME"]
		}

		codename = cmp.Or(lsb["DISTRIB_CODENAME"], codename)
		g = texts("lsb_distrib_id", fullName, "lsb_distrib_release", release, "lsb_distrib_codename", codename)
		switch id {
		case "rhel":
			codename = nickname
		case "opensuse-leap":
			fullName = "Leap"
		case "centos":
			if fullName == "CentOS Linux" { // its os-release has only the major number
				_, rest, _ := strings.Cut(centosRelease, " release ")
				exact, _, _ := strings.Cut(rest, " ")
				release = cmp.Or(exact, release)
				g.Delete(value.Str("lsb_distrib_release"))
			}
		}
	}

	for _, key := range []string{"ID", "RELEASE", "CODENAME", "DESCRIPTION"} {
		if text, ok := lsb["DISTRIB_"+key]; ok {
			g.Set("lsb_distrib_"+strings.ToLower(key), value.Str(text))
		}
	}

	g.Update(texts("os", name, "os_family", family, "osfullname", fullName, "osrelease", release,
		"oscodename", codename))
	if release == "" { // a rolling distribution
		return g
	}

	major, _, _ := strings.Cut(release, ".")
	withRelease(g, release)
	switch name {
	case "Debian", "Raspbian":
		g.Set("osfinger", value.Str(name+"-"+major))
	case "Ubuntu", "Pop":
		g.Set("osfinger", value.Str(fullName+"-"+release))
	}
	return g
}

// classify returns the os and os_family grains.
func classify(id, like, fullName string) (name, family string) {
	saltNames := map[string]string{
		"rhel": "RedHat", "ol": "OEL", "linuxmint": "Mint", "pop": "Pop", "archarm": "ArchARM",
		"scientific": "ScientificLinux",
	}
	shortName := strings.NewReplacer(" GNU/Linux", "", " Linux AMI", "", " Linux", "").Replace(fullName)
	name = cmp.Or(saltNames[id], shortName)

	for related := range strings.FieldsSeq(id + " " + like) {
		switch related {
		case "debian", "ubuntu":
			return name, "Debian"
		case "rhel", "fedora", "centos", "amzn", "photon", "altlinux":
			return name, "RedHat"
		case "suse", "opensuse", "sles", "sled":
			return "SUSE", "Suse"
		case "arch":
			return name, "Arch"
		case "gentoo":
			return name, "Gentoo"
		}
	}

	return name, name
}
