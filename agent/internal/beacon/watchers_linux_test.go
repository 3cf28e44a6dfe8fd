package beacon

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func parse(s *statetest.Site, text string) value.Value {
	s.Helper()
	v, err := yaml.Load(strings.ReplaceAll(text, "$D", s.Dir))
	s.Must(err)
	return v
}

func callOf(s *statetest.Site) *function.Call {
	return &function.Call{Ctx: s.Context(), Env: s.Env, Job: &function.Job{}}
}

// watching opens a beacon. The function that it returns runs a script, polls once, and checks a line for each event.
func watching(s *statetest.Site, name, config string) func(script string, want ...string) {
	s.Helper()
	b, err := New(Options{Env: s.Env}).open(callOf(s), name, parse(s, config))
	s.Must(err)
	if closer, ok := b.Watcher.(io.Closer); ok {
		s.Cleanup(func() { s.Must(closer.Close()) })
	}
	return func(script string, want ...string) {
		s.Helper()
		s.Shell(script)
		events, err := b.Poll(callOf(s))
		var got []string
		for _, data := range events {
			var fields []string
			for key, v := range data.All() {
				fields = append(fields, value.Text(key)+"="+value.Text(v))
			}
			got = append(got, strings.Join(fields, " "))
		}
		if err != nil {
			got = append(got, "error: "+err.Error())
		}
		text := strings.ReplaceAll(strings.Join(got, "\n"), s.Dir, "$D")
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(want, "\n")), "…", ".*")
		if !regexp.MustCompile("^" + pattern + "$").MatchString(text) {
			s.Errorf("after %q:\n%.2000s\nwant:\n%s", script, text, strings.Join(want, "\n"))
		}
	}
}

func TestInotifyFollowsAFile(t *testing.T) {
	s := statetest.New(t, "")
	after := watching(s, "inotify", "[files: {$D/f: {mask: [modify]}}]")
	const modified, replaced = "tag=$D/f path=$D/f change=IN_MODIFY", "tag=$D/f path=$D/f change=IN_IGNORED"
	after("")
	after("touch f")
	after("echo >>f; chmod 600 f", modified)
	after("echo >g; mv g f", replaced)
	after("echo >>f", modified)
	after("mv f old; touch f", replaced)
	after("echo >>old")
	after("echo >>f", modified)
	after("rm f", replaced)
	after("")
}

func TestInotifyFollowsATree(t *testing.T) {
	s := statetest.New(t, "mkdir -p t/a/b t/skip fixed/sub outside; ln -s ../outside t/link")
	after := watching(s, "inotify", `
- files:
    $D/t/: {mask: [create], recurse: true, auto_add: true, exclude: [$D/t/skip, "*.swp", {'\d$': {regex: true}}]}
    $D/fixed: {recurse: true}`)
	after("")
	after("touch t/a/b/f t/skip/f t/x.swp t/n1 outside/f", "tag=$D/t/a/b path=$D/t/a/b/f change=IN_CREATE")
	after("mkdir -p t/n/m; touch t/n/m/f", "tag=$D/t path=$D/t/n change=IN_CREATE|IN_ISDIR",
		"tag=$D/t/n path=$D/t/n/m change=IN_CREATE|IN_ISDIR", "tag=$D/t/n/m path=$D/t/n/m/f change=IN_CREATE")
	after("mv t/n t/r; mv t/a outside/")
	after("touch t/r/m/g outside/a/b/g", "tag=$D/t/r/m path=$D/t/r/m/g change=IN_CREATE")
	after("mkdir fixed/new; mv fixed/sub fixed/moved", "tag=$D/fixed path=$D/fixed/new change=IN_CREATE|IN_ISDIR")
	after("touch fixed/new/f fixed/moved/f", "tag=$D/fixed/moved path=$D/fixed/moved/f change=IN_CREATE")
}

func TestLogFollowsItsFile(t *testing.T) {
	s := statetest.New(t, "echo 'E old' >log")
	after := watching(s, "log", "[file: $D/log, tags: {bad: {regex: E}, unused: {regex: ''}}]")
	line := func(raw string) string { return "tag=bad match=yes raw=" + raw + " error=" }
	after("")
	after(`printf 'fine E\nE one\r\nE ha' >>log`, line("E one"))
	after(`printf 'lf \377\n' >>log`, line("E half \uFFFD"))
	after("echo 'E cut' >log", line("E cut"))
	after("mv log log.1; touch log")
	after("echo 'E late' >>log.1; echo 'E new' >>log", line("E late"))
	after("")
	after("", line("E new"))
	after("(printf E; head -c 100000 /dev/zero | tr '\\0' x; echo; echo E next) >>log", line("E"+strings.Repeat("x", maxLogLine-1)), line("E next"))

	after = watching(s, "log", "[file: $D/later, tags: {bad: {regex: E}}]")
	after("", "error: open $D/later: no such file or directory")
	after("mkfifo later", "error: $D/later is not a regular file")
	after("rm later; echo 'E first' >later", line("E first"))
}

func TestUsageAndStatus(t *testing.T) {
	s := statetest.New(t, "")
	watching(s, "memusage", "[percent: 0%]")("", "memusage=….…")
	watching(s, "memusage", "[percent: 101]")("")
	watching(s, "diskusage", "[/: 0%, interval: 5]")("", "diskusage=….… mount=/")
	watching(s, "diskusage", "['/pro[c]': 0, /: 101%]")("", "diskusage=0.0 mount=/proc")
	watching(s, "load", "[averages: {5m: [100000, 200000]}]")("", "1m=… 5m=… 15m=…")
	watching(s, "load", "[averages: {5m: [0, 200000]}]")("")
	watching(s, "status", "[interval: 5]")("", "tag=2…T… data={'loadavg': {…}, 'cpustats': {…}, 'meminfo': {…}, 'vmstats': {…}, 'time': …}")
	watching(s, "status", "[loadavg: [1-min, nope]]")("", "tag=… data={'loadavg': {'1-min': …}}", "error: status.loadavg has no item 'nope'")
}

func TestLoadOnChangeOnly(t *testing.T) {
	for _, atStart := range []bool{true, false} {
		w := &loadWatcher{low: [3]float64{1}, high: [3]float64{2}, onChange: true, emitAtStart: atStart}
		var fired []float64
		for _, average := range []float64{3, 4, 1.5, 5, 0.5, 0.2} {
			if w.eventsFor([3]float64{average}) != nil {
				fired = append(fired, average)
			}
		}
		if want := map[bool]string{true: "[3 5 0.5]", false: "[5 0.5]"}[atStart]; fmt.Sprint(fired) != want {
			t.Errorf("emitatstartup %v: fired at %v, want %s", atStart, fired, want)
		}
	}
}

func TestProcesses(t *testing.T) {
	name := fmt.Sprintf("nap%d", os.Getpid())
	s := statetest.New(t, "cp $(command -v sh) "+name)
	running, stopped := watching(s, "ps", "[processes: {"+name+": running}]"), watching(s, "ps", "[processes: {"+name+": stopped}]")
	running("")
	stopped("", name+"=Stopped")
	ctx, end := context.WithCancel(t.Context())
	nap := exec.CommandContext(ctx, filepath.Join(s.Dir, name), "-c", "echo; read line")
	_, err := nap.StdinPipe()
	s.Must(err)
	ready, err := nap.StdoutPipe()
	s.Must(err)
	s.Must(nap.Start())
	defer func() { end(); _ = nap.Wait() }()
	_, err = ready.Read(make([]byte, 1))
	s.Must(err)
	running("", name+"=Running")
	stopped("")
}

func TestServices(t *testing.T) {
	s := statetest.New(t, "touch web")
	type statusArgs struct {
		Name string `arg:"name" doc:"the service"`
	}
	status := func(_ *function.Call, a statusArgs) (value.Value, error) {
		_, err := os.Stat(filepath.Join(s.Dir, a.Name))
		return value.Bool(err == nil), nil
	}
	s.Env.Functions = function.NewRegistry([]function.Function{{Name: "service.status", Run: function.With(status)}})

	always := watching(s, "service", "[services: {web: null}]")
	always("", "web={'running': True} service_name=web tag=web")
	always("", "web={'running': True} service_name=web tag=web")
	after := watching(s, "service", "[services: {web: {onchangeonly: true, emitatstartup: false, uncleanshutdown: $D/pid}}]")
	after("")
	after("rm web; touch pid", "web={'running': False, 'uncleanshutdown': True} service_name=web tag=web")
	after("")
	after("touch web", "web={'running': True} service_name=web tag=web")

	slow, start := &service{onChange: true, delay: 2 * time.Second}, time.Now()
	var due []int
	for second, state := range "uuddudddd" {
		if slow.due(value.Bool(state == 'u'), start.Add(time.Duration(second)*time.Second)) {
			due = append(due, second)
		}
	}
	if fmt.Sprint(due) != "[7]" {
		t.Errorf("with a delay, it fired at %v", due)
	}
}

func TestBadConfigurationsNameTheirCause(t *testing.T) {
	s := statetest.New(t, "")
	for _, c := range [][3]string{
		{"inotfy", "[]", "Did you mean inotify"}, {"mine", "[beacon_module: nope]", `"nope" is not available`},
		{"load", "{averages: {}}", "must be a list"}, {"load", "[averages]", "item 1"},
		{"status", "[interval: soon]", "interval must be"}, {"status", "[interval: -1]", "interval must be"},
		{"status", "[lodavg: [all]]", "status.lodavg"}, {"memusage", "[]", "percent needs"},
		{"load", "[averages: {1m: [1]}]", "1m needs a list of two"}, {"load", "[averages: {2m: [0, 1]}]", "must hold 1m"},
		{"load", "[averages: {1m: [0, 1]}, onchangeonly: 3]", "onchangeonly must be"},
		{"diskusage", "[/: full]", "/ needs a percentage"}, {"diskusage", "['(': 1]", "mount point ("}, {"diskusage", "[]", "needs a mount point"},
		{"ps", "[processes: [a]]", "needs processes"}, {"service", "[services: {a: {delay: x}}]", "delay must be"},
		{"log", "[tags: {}]", "needs file"}, {"log", "[file: /a, tags: {t: {regex: '('}}]", "tag t"},
		{"inotify", "[]", "needs files"}, {"inotify", "[files: {/a: {mask: [write]}}]", "mask has 'write'"},
		{"inotify", "[files: {/a: {recurse: 2}}]", "recurse must be"}, {"a\nb", "[]", "cannot be the name"},
	} {
		if err := New(Options{Env: s.Env}).Check(callOf(s), c[0], parse(s, c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}
