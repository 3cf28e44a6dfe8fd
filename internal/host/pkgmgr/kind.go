package pkgmgr

// Kind names a package manager.
type Kind string

// The package managers.
const (
	Apt    Kind = "apt"
	DNF    Kind = "dnf"
	Zypper Kind = "zypper"
	Apk    Kind = "apk"
)

// Order returns the package manager's order of versions. For any other Kind it is dpkg's.
func (k Kind) Order() Order {
	switch k {
	case DNF, Zypper:
		return RPMOrder
	case Apk:
		return alpineOrder
	}
	return DebianOrder
}

// FileSuffix returns the ending by which the tool tells a package file from a package's name.
func (k Kind) FileSuffix() string {
	switch k {
	case DNF, Zypper:
		return ".rpm"
	case Apk:
		return ".apk"
	}
	return ".deb"
}
