package system

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// borrow puts a tool from the test's own PATH on the machine's.
func (m *machine) borrow(tool string) {
	m.t.Helper()
	if path, err := exec.LookPath(tool); err == nil {
		m.sh("command -v " + tool + " || ln -s " + quote(path) + " /usr/local/bin")
	}
	m.box.Require(tool)
}

// borrowGo returns the lines that give a script the test's own caches and flags, so that it needs no network and compiles little.
func (m *machine) borrowGo() (exports string) {
	m.t.Helper()
	m.borrow("go")
	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED"}
	settings, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		m.t.Fatal(err)
	}

	for i, name := range names {
		exports += "export " + name + "=" + quote(strings.Split(string(settings), "\n")[i]) + "; "
	}
	return exports
}

// A block is a fenced part of a page.
type block struct{ language, text string }

func blocksOf(t *testing.T, page string) (blocks []block) {
	t.Helper()
	text := mesh.ReadFile(filepath.Join(checkout(t), page))
	for _, match := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, block{match[1], match[2]})
	}

	if len(blocks) == 0 {
		t.Fatalf("%s has no commands", page)
	}
	return blocks
}

// reader types a page's commands, as a person would: with the token that was printed, and with time for a daemon to start.
type reader struct {
	*machine
	// shell starts each command's script.
	shell   string
	token   string
	printed string
}

func (r *reader) enter(command string) {
	r.t.Helper()
	script := r.prefix + "bash -ec " + quote(r.shell+strings.ReplaceAll(command, "TOKEN", r.token))
	switch words := strings.Join(strings.Fields(command)[:2], " "); words {
	case "brine controller", "brine agent":
		r.box.Start("bash", "-c", script)
	case "brine token":
		r.await(script + " >/tmp/token")
		r.token = r.sh("cat /tmp/token")
	case "brine exec":
		r.await(r.prefix + "bash -c " + quote(r.shell+"brine exec -L web1 test.ping"))
		fallthrough
	default:
		r.printed = r.sh(script)
	}
}

func TestTheFirstFleetPage(t *testing.T) {
	r := &reader{machine: newMachine(t), shell: "cd /play; "}
	r.buildPackages("deb", "1.0.0")
	r.bootInstalled()
	for _, block := range blocksOf(t, "docs/first-fleet.md") {
		if block.language == "sh" {
			r.enter(block.text)
		} else if !strings.Contains(r.printed+"\n", block.text) {
			t.Errorf("the page shows\n%sbut the commands print\n%s", block.text, r.printed)
		}
	}
}

func TestTheReadme(t *testing.T) {
	r := &reader{machine: newMachine(t)}
	r.shell = r.borrowGo() + "cd " + quote(checkout(t)) + "; PATH=$PWD:$PATH; "
	r.sh("umount /under-test/brine; rm /under-test/* /etc/brine/minion; hostname web1; echo 127.0.1.1 web1 >>/etc/hosts")
	r.write("/srv/salt/top.sls", "base: {'*': [site]}")
	r.write("/srv/salt/site.sls", "/etc/site: {file.managed: [contents: hello]}")

	readme, err := os.ReadFile(filepath.Join(checkout(t), "README.md"))
	build := regexp.MustCompile("`([^`\n]*go build [^`]*)`").FindSubmatch(readme)
	if build == nil {
		t.Fatalf("the README does not say how to build: %v", err)
	}
	r.enter(string(build[1]))
	for _, block := range blocksOf(t, "README.md") {
		for line := range strings.Lines(block.text) {
			if block.language == "sh" && strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "go test ") {
				r.enter(line)
			}
		}
	}
}

func TestGoInstallInAClone(t *testing.T) {
	m := newMachine(t, "git")
	if _, err := os.Stat(filepath.Join(checkout(t), ".git")); err != nil {
		t.Skip("the source is not in a git repository")
	}

	commit := m.sh(m.borrowGo() + `git config --global --add safe.directory '*'
		git clone -q --depth 1 ` + quote("file://"+checkout(t)) + ` clone; cd clone; git tag | xargs -r git tag -d >/dev/null
		GOBIN=/opt/bin go install -buildvcs=true ./cmd/brine; git rev-parse --short=12 HEAD; rm -rf /play/clone`)
	if version := m.sh("/opt/bin/brine --version"); !strings.HasSuffix(version, commit) {
		t.Errorf("%q does not name the commit %s", version, commit)
	}
	m.sh("cd /; /opt/bin/brine demo | tee /tmp/demo; grep -q 'cleaned up' /tmp/demo")
}
