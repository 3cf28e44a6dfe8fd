package system

import "testing"

// mkwheel NAME VERSION adds an empty package to the folder /opt/wheels.
const mkwheel = `#!/usr/bin/python3
import os, sys, zipfile
name, version = sys.argv[1:]
os.makedirs("/opt/wheels", exist_ok=True)
with zipfile.ZipFile(f"/opt/wheels/{name}-{version}-py3-none-any.whl", "w") as wheel:
    info = f"{name}-{version}.dist-info/"
    wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr(info + "RECORD", "")
`

// newPythonMachine returns a machine whose pip knows only the packages in /opt/wheels.
func newPythonMachine(t *testing.T, commands ...string) *machine {
	t.Helper()
	m := newMachine(t, append(commands, "/usr/bin/python3", "/usr/bin/pip3")...)
	m.write("/usr/local/bin/mkwheel", mkwheel)
	m.write("/etc/pip.conf", "[global]\nno-index = true\nfind-links = /opt/wheels\nno-cache-dir = true\n")
	m.sh("mkdir -m 1777 /run/bytecode; mkwheel Demo_a 1.0; mkwheel Demo_a 1.5; mkwheel Demo_a 2.0; mkwheel b 1.0")
	m.prefix = "env -i HOME=/root PATH=$PATH PYTHONPYCACHEPREFIX=/run/bytecode"
	return m
}

func TestPip(t *testing.T) {
	m := newPythonMachine(t)
	m.sh("/usr/bin/python3 -m venv --without-pip --system-site-packages /opt/env")
	const env = "bin_env: /opt/env"
	m.same(m.converge("demo-a >= 1.0, < 1.5: {pip.installed: ["+env+"]}"), `{"demo-a==1.0": "Installed"}`)
	m.same(m.converge("x: {pip.installed: ["+env+", upgrade: true, pkgs: ['demo.a<2', b]]}"), `{"demo.a==1.5": "Installed", "b==1.0": "Installed"}`)
	m.applyIdle("true", "demo-a<2: {pip.installed: ["+env+", upgrade: true]}", "test=True")
	m.same(m.call("pip.list", "demo", "bin_env=/opt/env"), `{"Demo_a": "1.5"}`)
	m.same(m.converge("b: {pip.removed: ["+env+"]}"), `{"b": "Removed"}`)
	m.write("/srv/salt/app/requirements.txt", "-r ../base.txt\n")
	m.write("/srv/salt/base.txt", "b==1.0\n")
	m.same(m.converge("x: {pip.installed: ["+env+", requirements: salt://app/requirements.txt]}"), `{"requirements": true}`)
	m.sh("mkwheel argparse 1.0")
	if got := m.applyOne("argparse: {pip.installed: [" + env + "]}"); got.Result != "true" {
		t.Errorf("a package that pip does not list gave %+v", got)
	}

	m.refuse("nope: {pip.installed: ["+env+"]}", "No matching distribution")
	m.refuse("--user: {pip.installed: ["+env+"]}", "not a Python package")
	m.refuse("b=1.0: {pip.installed: ["+env+"]}", "==")
	m.refuse("b: {pip.installed: [bin_env: /opt/none]}", "/opt/none")
}

func TestVirtualenv(t *testing.T) {
	m := newPythonMachine(t, "/usr/bin/virtualenv")
	m.sh("useradd -m ada; echo demo-a==1.0 >/srv/salt/requirements.txt")
	var changes struct {
		New      string
		Packages struct{ New []string }
	}

	m.decode(m.converge("/home/ada/env: {virtualenv.managed: [user: ada, venv_bin: /usr/bin/virtualenv, requirements: salt://requirements.txt]}"), &changes)
	if want := m.sh("/home/ada/env/bin/python -V"); changes.New != want || len(changes.Packages.New) != 1 {
		t.Errorf("got %+v, want %s with one package", changes, want)
	}

	m.expect("find /home/ada/env ! -user ada", "")
	m.same(m.call("pip.list_upgrades", "bin_env=/home/ada/env", "user=ada"), `{"Demo_a": "2.0 [wheel]"}`)
	m.same(m.converge("x: {pip.uptodate: [bin_env: /home/ada/env, user: ada]}"), `{"changes": {"Demo_a": {"old": "1.0", "new": "2.0"}}, "result": true, "comment": ""}`)
	m.refuse("env: virtualenv.managed", "absolute")
}

func TestVirtualenvThroughVenv(t *testing.T) {
	m := newPythonMachine(t)
	m.converge("/opt/env: {virtualenv.manage: [venv_bin: venv]}")
	m.same(m.converge("/opt/env: {virtualenv.managed: [pip_pkgs: [b]]}"), `{"packages": {"new": ["b==1.0"], "old": ""}}`)
}
