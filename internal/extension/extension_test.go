//go:build unix

package extension_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/lang/value"
)

const kit = `
import logging, os, subprocess, sys, time
import salt.modules.test
from salt.exceptions import CommandExecutionError

def echo(data): return data
def pid(): return os.getpid()
def crash(): sys.stderr.write("last words\n"); sys.stderr.flush(); os._exit(3)
def leave(): sys.exit(4)
def divide(): return 1 / 0
def opaque(): return object()
def recurse(): return salt.modules.test.echo(__salt__["slsutil.renderer"](string="{{ salt['kit.recurse']() }}"))
def wander(): os.chdir("/"); os.environ["LEFT"] = "1"; __context__["left"] = 1; return True
def traces(): return [os.getcwd() == "/", "LEFT" in os.environ, "left" in __context__]
def counting(): yield 1; yield 2
def merging(): yield {"a": 1}; yield {"b": 2}
def hand(): return __salt__["other.kind"](object())

def noisy():
    print('{"type": "return", "value": "forged"}')
    os.system("echo rubbish; cat")
    logging.getLogger(__name__).warning("told %s", "you")
    return "fine"

def catch():
    try:
        __salt__["file.read"]("DIR/absent")
    except CommandExecutionError:
        return ["caught", "no.such" in __salt__, "test.ping" in __salt__]

def spawn(name, wait=False):
    child = subprocess.Popen(["sleep", "600"])
    with open("DIR/" + name, "w") as file:
        file.write(str(child.pid))
    return child.wait() if wait else True
`

func TestPythonCalls(t *testing.T) {
	testenv.Slow(t)

	t.Parallel()
	s := newSite(t, "extension_timeout: 120", "salt/_modules/kit.py", kit,
		"salt/_modules/other/__init__.py", "from .inner import kind",
		"salt/_modules/other/inner.py", "def kind(x): return type(x).__name__",
		"salt/_modules/lacking.py", "import salt.utils.vault", "salt/_modules/broken.py", "def (",
		"salt/_modules/computed.py", "def __virtual__(): return __grains__['id'] + 'x'\ndef f(): return 'found'",
		"salt/_modules/mine.py", "import salt.modules.test\ndef __virtual__():\n    return 'test'\ndef echo(text): return salt.modules.test.echo(text) + '!'")
	s.expect("modules.kit", "saltutil.sync_modules")

	first := s.call("kit.pid")
	// Python's side of the wire must keep what JSON lacks: keys that are no text, bytes, and floats with no number.
	oddKeys := value.NewDict()
	s.check(oddKeys.Put(value.Int(1), value.Bytes("\x00\xff")))
	s.check(oddKeys.Put(value.Tuple{value.Str("a"), value.None}, value.Float(math.Inf(-1))))
	tagLike := value.NewDict().Set("$bytes", value.Str("text"))
	list := value.NewList(value.Float(1), value.Float(math.NaN()), value.Str("line\nend \u2028 😀"))
	sent := value.NewDict().Set("z", oddKeys).Set("a", tagLike).Set("m", list)

	got := function.Execute(t.Context(), s.env, &function.Job{}, "kit.echo", []value.Value{sent}, nil).Value
	if value.Repr(got) != value.Repr(sent) {
		t.Errorf("the data came back as %s", value.Repr(got))
	}
	for want, words := range map[string]string{
		"fine":                    "kit.noisy",
		"['caught', False, True]": "kit.catch",
		"object":                  "kit.hand",
		"SystemExit: 4":           "kit.leave",
		"hi!":                     "test.echo hi",
		"True":                    "test.ping",
		"[1, 2]":                  "kit.counting",
		"{'a': 1, 'b': 2}":        "kit.merging",
		"found":                   "web1x.f",
		"'data' is missing":       "kit.echo",
		"cannot leave Python":     "kit.opaque",
		"ZeroDivisionError: division by zero (kit.py, line 10, in divide)":                                    "kit.divide",
		"_modules/lacking.py did not load: ModuleNotFoundError: brine has no stand-in for salt.utils.vault (": "lacking.f",
		"_modules/broken.py did not load: SyntaxError":                                                        "broken.f",
	} {
		s.expect(want, strings.Fields(words)...)
	}
	s.expectLog(`"extension":"_modules/kit.py","message":"told you"`)
	s.expect("True", "kit.wander")
	s.expect("[False, False, False]", "kit.traces")
	s.expect(first, "kit.pid")

	s.expect("_modules/kit.py: it ended without an answer (exit status 3): last words", "kit.crash")
	s.expect("extensions call each other more than 16 deep", "kit.recurse")
	second, _ := strconv.Atoi(s.call("kit.pid"))
	s.expect("True", "sys.reload_modules")
	s.eventually("the old host to end", func() bool { return second > 0 && !running(second) })
}

func TestAKillTakesOnlyItsOwnJob(t *testing.T) {
	t.Parallel()
	s := newSite(t, "module_dirs: [DIR/own]", "own/kit.py", kit)
	s.expect("True", "kit.spawn", "daemon")
	daemon := s.awaitPID("daemon")
	defer syscall.Kill(daemon, syscall.SIGKILL) //nolint:errcheck // it has gone if the test fails

	ctx, kill := context.WithCancelCause(t.Context())
	ended := make(chan string)
	go func() { ended <- s.run(ctx, "kit.spawn", "child", "wait=True") }()
	child := s.awaitPID("child")
	s.expect("meanwhile", "kit.echo", "meanwhile")
	kill(errors.New("it was told to stop"))
	if got := <-ended; !strings.Contains(got, "it was told to stop") {
		t.Errorf("the killed call gave %q", got)
	}
	s.eventually("the job's child to end", func() bool { return !running(child) })
	if !running(daemon) {
		t.Error("an earlier job's daemon was killed too")
	}
}

func TestWhatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	const hang = "#!/bin/sh\nexec sleep 600\n"
	s := newSite(t, "extension_timeout: 0.2\nextension_dirs: [DIR/own]\next_pillar: [slow: {}]\npillar_safe_render_error: false", "own/slow", hang)
	s.expect("_extensions/slow did not load: it did not answer within extension_timeout", "slow.f")
	s.expect("web1", "grains.get", "id")
	s.expect("Failed to load ext_pillar slow", "pillar.items")
}

func TestExecutablesThatMisbehave(t *testing.T) {
	testenv.Slow(t)

	t.Parallel()
	answering := func(name, reply string) string {
		return `#!/bin/sh
while read -r line; do case $line in
*describe*) echo '{"type": "return", "value": {"protocol": 1, "functions": [{"kind": "modules", "name": "` + name + `.f"}]}}';;
*) ` + reply + ";; esac; done\n"
	}

	cases := []struct{ name, script, want string }{
		{"rubbish", answering("rubbish", "echo hello"), `it printed "hello", which is no message`},
		{"odd", answering("odd", `echo '{"type": "dance"}'`), `the unknown type "dance"`},
		{"mute", answering("mute", "exec >&-"), "closed its pipes"},
		{"dies", answering("dies", "sleep 600 & echo $! >DIR/left; kill -9 $$"), "signal: killed"},
		{"asks", answering("asks", `echo '{"type": "ask", "what": "listen"}'; read -r a; echo "$a"`), "only an extension on a controller"},
		{"thief", answering("cmd", ""), "must start with 'thief.'"},
		{"future", strings.Replace(answering("future", ""), `"protocol": 1`, `"protocol": 2`, 1), `"protocol": 1, and gave 2`},
		{"shy", strings.Replace(answering("shy", ""), `"protocol": 1`, `"protocol": 1, "declined": "not here"`, 1), "did not load: not here"},
		{"absent", "#!/no/such/interpreter\n", "did not load: start the command"},
	}

	s := newSite(t, "extension_dirs: [DIR/own]\nextension_timeout: 120")
	for _, c := range cases {
		s.put("own/"+c.name, c.script)
	}

	for _, c := range cases {
		s.expect(c.want, c.name+".f")
	}

	left := s.awaitPID("left")
	s.eventually("what a crashed call left to end", func() bool { return !running(left) })
}

func TestTheExample(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile("../../examples/extension/motd")
	if err != nil {
		t.Fatal(err)
	}

	s := newSite(t, "extension_python: no-python\nextension_timeout: 120", "salt/_extensions/motd", string(example),
		"salt/_modules/py.py", "",
		"salt/top.sls", "base: {'*': [m]}", "salt/m.sls", "DIR/motd: {motd.shown: [text: {{ salt['motd.greeting']() }} in {{ grains.motd }}]}")
	s.expect("'changes': {'text': 'Welcome to web1 in /etc/motd'}, 'result': None", "state.apply", "test=True")
	s.expect("'changes': {'text': 'Welcome to web1 in /etc/motd'}, 'result': True", "state.apply")
	s.expect("'changes': {}, 'result': True", "state.apply")
	s.expect("Hello to web1", "motd.greeting", "Hello")
	s.expect("Greet a visitor.", "sys.doc", "motd")
	s.expect("it needs Python, and no-python is not installed", "py.f")
}

func TestNothingStartsWithoutExtensions(t *testing.T) {
	t.Parallel()
	s := newSite(t, "extension_python: DIR/python", "python", "#!/bin/sh\ntouch DIR/started\n",
		"salt/top.sls", "base: {'*': [a]}", "salt/a.sls", "a: test.nop")
	s.expect("'result': True", "state.apply")
	s.expect("not available", "no.such")
	s.put("salt/_modules/unused.py", "def f(): pass")
	s.expect("'result': True", "state.apply")
	if _, err := os.Stat(filepath.Join(s.dir, "started")); err == nil {
		t.Error("Python was started")
	}
}

func TestSync(t *testing.T) {
	t.Parallel()
	s := newSite(t, "grains: {fixed: mine}\nextension_timeout: 120", "salt/_modules/a.py", "def f(): return 'base'",
		"dev/_modules/a.py", "def f(): return 'dev'",
		"salt/_modules/b.py", "", "salt/_modules/README", "", "salt/_renderers/r.py", "",
		"pillar/top.sls", "base: {'*': [p]}", "pillar/p.sls", "rack: {{ grains.get('rack') }}",
		"salt/_grains/g.py", "def bad(): raise OSError('no disk')\ndef good(): return {'rack': 7, 'fixed': 'theirs'}")
	s.expect("['modules.b']", "saltutil.sync_modules", "extmod_blacklist=a")
	s.expect("['modules.a']", "saltutil.sync_modules", "extmod_whitelist={modules: [a]}")
	s.expect("base", "a.f")
	s.expect("['modules.a', 'modules.b']", "saltutil.sync_modules", "base,dev")
	s.expect("dev", "a.f")
	s.expect("None", "pillar.get", "rack")
	s.expect("'grains': ['grains.g'], 'renderers': []", "saltutil.sync_all")
	s.expect("{'rack': 7, 'fixed': 'mine'}", "grains.item", "rack", "fixed")
	s.expect("7", "pillar.get", "rack")
	s.expectLog("no disk")
	s.expectLog(`"file":"salt://_renderers/r.py","message":"a file is not synced`)
	s.check(os.Remove(filepath.Join(s.dir, "salt/_modules/a.py")))
	s.expect("[]", "saltutil.sync_modules")
	s.expect("'a.f' is not available", "a.f")
}

func TestAHighstateSeesTheGrainsThatAnotherProcessSynced(t *testing.T) {
	t.Parallel()
	const grain = "def rack(): return {'rack': 'r7'}"
	s := newSite(t, "extension_timeout: 120", "salt/_grains/g.py", grain,
		"salt/top.sls", "base: {'*': [a]}", "salt/a.sls", "{{ grains.rack }}: test.nop")
	s.expect("{'rack': ''}", "grains.item", "rack")
	s.put("var/cache/brine/agent/extmods/grains/g.py", grain)
	s.expect("'__id__': 'r7'", "state.apply")
}

func TestStates(t *testing.T) {
	t.Parallel()
	s := newSite(t, "utils_dirs: [DIR/lib]\nextension_timeout: 120", "salt/_states/own.py", `
VERSION = open("DIR/version").read()
def seen(name): return dict(name=name, result=True, changes={"version": VERSION}, comment="")
def shapeless(name): return True
def partial(name): return dict(name=name, result=True)
`, "version", "old", "salt/s.sls", `
before: own.seen
DIR/version: {file.managed: [contents: new, contents_newline: false, reload_modules: true]}
after: own.seen`)

	s.expect("'own.seen' is not available", "state.apply", "s", "test=True")
	got := s.call("state.apply", "s", "sync_mods=states")
	if !strings.Contains(got, "'before', 'changes': {'version': 'old'}") || !strings.Contains(got, "'after', 'changes': {'version': 'new'}") {
		t.Errorf("reload_modules gave %s", got)
	}

	s.expect("own.shapeless must return a dictionary", "state.single", "own.shapeless", "x")
	s.expect("the return of own.partial lacks 'changes'", "state.single", "own.partial", "x")
	s.expect("it has no argument 'colour'", "state.single", "own.seen", "x", "colour=red")
}

func BenchmarkPythonCall(b *testing.B) {
	s := newSite(b, "module_dirs: [DIR/own]", "own/kit.py", kit)
	s.expect("warm", "kit.echo", "warm")
	for b.Loop() {
		s.expect("1", "kit.echo", "1")
	}
}
