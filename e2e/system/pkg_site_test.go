package system

import (
	"fmt"
	"testing"
)

// shelf is a package manager of a site's own, which keeps a file with the version for each package.
const shelf = `import os

SHELF = "/opt/shelf"


def _version(name):
    path = os.path.join(SHELF, name)
    return open(path).read() if os.path.exists(path) else ""


def list_pkgs(removed=False, **kwargs):
    return {} if removed else {name: [_version(name)] for name in os.listdir(SHELF)}


def latest_version(*names, **kwargs):
    newer = {name: "" if _version(name) == "2.0" else "2.0" for name in names}
    return newer if len(names) > 1 else newer[names[0]]


def install(name=None, pkgs=None, flavour="plain", **kwargs):
    changes = {}
    for item in pkgs:
        name, version = next(iter(item.items())) if isinstance(item, dict) else (item, "2.0")
        if name == "skipped":
            continue
        changes[name] = {"old": _version(name), "new": version}
        with open(os.path.join(SHELF, name), "w") as file:
            file.write(version)
    with open("/run/flavour", "w") as file:
        file.write(flavour)
    return changes


def remove(name=None, pkgs=None, **kwargs):
    changes = {name: {"old": _version(name), "new": ""} for name in pkgs}
    for name in pkgs:
        os.remove(os.path.join(SHELF, name))
    return changes
`

// useShelf makes shelf the site's module of a name.
func (m *machine) useShelf(name string) {
	m.sh("mkdir /opt/shelf")
	m.write("/srv/salt/_modules/"+name+".py", shelf)
	m.call("saltutil.sync_modules")
}

// checkShelfIsUsed needs a machine on which apt could install the package a, and must not.
func (m *machine) checkShelfIsUsed() {
	m.same(m.converge("a: {pkg.installed: [version: '1.0', flavour: mint]}"), `{"a": {"old": "", "new": "1.0"}}`)
	m.expect("cat /run/flavour", "mint")
	m.same(m.converge("a: pkg.latest"), `{"a": {"old": "1.0", "new": "2.0"}}`)
	m.expect("cat /opt/shelf/a /var/lib/dpkg/status", "2.0")

	m.refuse("skipped: pkg.installed", "failed to install/update: skipped")
	m.same(m.converge("a: pkg.removed"), `{"a": {"old": "2.0", "new": ""}}`)
}

func TestPkgStatesUseTheSitesOwnModule(t *testing.T) {
	m := newAptMachine(t, "python3")
	m.sh("mkdeb a 1.0")
	m.useShelf("pkg")
	m.checkShelfIsUsed()

	// A module that leaves the repositories alone is no obstacle to pkgrepo.
	const repo = "'deb [trusted=yes] file:/opt/other ./': {pkgrepo.%s: [refresh: false]}"
	m.converge(fmt.Sprintf(repo, "managed"))

	m.write("/srv/salt/_modules/pkg.py", shelf+"\n\ndef del_repo(repo, **kwargs):\n    return True\n")
	m.call("saltutil.sync_modules")
	m.refuse(fmt.Sprintf(repo, "absent"), "replaces pkg.del_repo")
}

func TestPkgTakesTheShortNamesOfProviders(t *testing.T) {
	m := newAptMachine(t)

	// Letters are newer than numbers to dpkg, and older to rpm and apk.
	for provider, order := range map[string]string{
		"apt": "1", "aptpkg": "1", "yum": "-1", "dnf": "-1", "dnfpkg": "-1", "zypper": "-1", "apk": "-1",
	} {
		m.write("/etc/brine/minion.d/providers.conf", "providers: {pkg: "+provider+"}\n")
		m.same(m.call("pkg.version_cmp", "1.a-1", "1.1-1"), order)
	}

	m.write("/etc/brine/minion.d/providers.conf", "providers: {pkg: nothing}\n")
	m.refuse("a: pkg.installed", "'nothing'")
}

func TestPkgRunsItsToolsAsRunas(t *testing.T) {
	m := newAptMachine(t)
	m.sh("useradd visitor; mkdeb a 1.0; apt-get update -qq")

	m.refuse("a: {pkg.installed: [runas: visitor, refresh: false]}", "Permission denied")
	m.converge("a: {pkg.installed: [refresh: false]}")
	m.refuse("a: {pkg.removed: [runas: visitor]}", "Permission denied")
}

func TestPipAndVirtualenvDoNotGoRoundTheSitesOwnModules(t *testing.T) {
	m := newPythonMachine(t)
	m.write("/srv/salt/_modules/pip.py", "def install(**kwargs):\n    return {}\n")
	m.write("/srv/salt/_modules/cmd.py", "def run_all(cmd, **kwargs):\n    return 'done'\n")
	m.call("saltutil.sync_modules")

	m.refuse("b: pip.installed", "the site's own pip.install")
	m.refuse("/opt/env: {virtualenv.managed: [pip_pkgs: [b]]}", "the site's own pip.install")
	m.callFails("no exit status", "virtualenv.create", "/opt/env")
}

func TestPkgStatesUseTheSitesOwnProvider(t *testing.T) {
	m := newAptMachine(t, "python3")
	m.sh("mkdeb a 1.0")
	m.useShelf("shelf")
	m.write("/etc/brine/minion.d/providers.conf", "providers: {pkg: shelf}\n")
	m.checkShelfIsUsed()
}
