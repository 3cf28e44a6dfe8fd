package pkgmgr

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// rpmIdentity is the query format that rpm.identify reads.
const rpmIdentity = "%{name} %{arch} %{epoch}:%{version}-%{release}"

// rpm is the database beneath dnf and zypper.
type rpm struct{ *tool }

func (r rpm) databaseFiles() ([]string, error) {
	folder, err := r.output("rpm", "--eval", "%{_dbpath}")
	if err != nil {
		return nil, err
	}

	var files []string
	for _, name := range []string{"rpmdb.sqlite", "rpmdb.sqlite-wal", "Packages", "Packages.db"} {
		files = append(files, filepath.Join(strings.TrimSpace(folder), name))
	}
	return files, nil
}

// normalize drops one suffix only: what is left may be a name that itself ends in an architecture.
func (r rpm) normalize(name string) string {
	arch := filepath.Ext(name)
	if arch == ".noarch" || arch == "."+r.machine.CPUArch {
		return strings.TrimSuffix(name, arch)
	}
	return name
}

// secondaryArch reports whether packages of an architecture may be installed beside the machine's own.
func secondaryArch(arch string) bool {
	return slices.Contains([]string{"i386", "i486", "i586", "i686", "s390", "ppc"}, arch)
}

// identify returns a package's name, with its architecture if that is a secondary one, and its version.
func (r rpm) identify(name, arch, version string) (string, string) {
	if secondaryArch(arch) && !secondaryArch(r.machine.CPUArch) {
		name += "." + arch
	}
	return name, strings.TrimPrefix(strings.TrimPrefix(version, "(none):"), "0:")
}

// splitArch reverses the first half of identify. The suffix is empty or starts with a dot.
func splitArch(name string) (base, suffix string) {
	suffix = filepath.Ext(name)
	if suffix != "" && secondaryArch(suffix[1:]) {
		return strings.TrimSuffix(name, suffix), suffix
	}
	return name, ""
}

// rpmSpec returns name-version.arch.
func rpmSpec(name, version string) string {
	base, arch := splitArch(name)
	return base + "-" + version + arch
}

func (r rpm) inventory() (*Inventory, error) {
	const format = rpmIdentity + "[ %{providename}]\n"
	output, err := r.output("rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", format)

	inventory := newInventory()
	for _, row := range rows(output) {
		if len(row) < 3 || row[0] == "gpg-pubkey" {
			continue
		}
		name, version := r.identify(row[0], row[1], row[2])
		inventory.Installed[name] = append(inventory.Installed[name], version)
		for _, provided := range row[3:] {
			inventory.Provided[provided] = true
		}
	}
	return inventory, err
}

func (r rpm) inspect(path string) (name, version string, err error) {
	output, err := r.output("rpm", "--query", "--package", "--nosignature", "--nomanifest",
		"--queryformat", rpmIdentity, "--", path)
	if err != nil {
		return "", "", err
	}

	words := strings.Fields(output)
	if len(words) != 3 {
		return "", "", fmt.Errorf("rpm printed %q", output)
	}
	name, version = r.identify(words[0], words[1], words[2])
	return name, version, nil
}

func (r rpm) owner(path string) (string, error) {
	output, err := r.output("rpm", "--query", "--file", "--queryformat", "%{name}\n", "--", path)
	if err != nil {
		return "", ignoreStatus(err, statusNotFound)
	}
	name, _, _ := strings.Cut(output, "\n")
	return name, nil
}

func (r rpm) files(name string) ([]string, error) {
	output, err := r.output("rpm", "--query", "--list", "--", name)
	return paths(output), err
}

func (r rpm) describe(name string) (*value.Dict, error) {
	const format = "epoch:%{epoch}\nversion:%{version}\nrelease:%{release}\narch:%{arch}\nvendor:%{vendor}\n" +
		"group:%{group}\nsource:%{sourcerpm}\nsize:%{size}\nlicense:%{license}\npackager:%{packager}\nurl:%{url}\n" +
		"summary:%{summary}\nbuild_host:%{buildhost}\nbuild_date:%{buildtime}\ninstall_date:%{installtime}\n" +
		"description:%{description}\x1e"
	output, err := r.output("rpm", "--query", "--queryformat", format, "--", name)

	// Each installed version has a record. The last is used.
	output = strings.TrimSuffix(output, "\x1e")
	details := parseDetails(output[strings.LastIndexByte(output, '\x1e')+1:])

	for _, key := range []string{"build_date", "install_date"} {
		if seconds, err := strconv.ParseInt(value.Text(details.At(key)), 10, 64); err == nil {
			setDate(details, key, time.Unix(seconds, 0))
		}
	}
	return details, err
}
