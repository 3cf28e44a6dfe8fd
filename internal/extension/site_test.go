//go:build unix

package extension_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/grains"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

// site is a masterless agent in a temporary folder.
type site struct {
	testing.TB
	dir      string
	settings *config.Agent
	env      *function.Env

	mu  sync.Mutex
	log strings.Builder
}

// newSite takes more settings, then pairs of a path and its text, in which DIR stands for the folder.
func newSite(tb testing.TB, settings string, files ...string) *site {
	for _, tool := range []string{"python3", "jq", "ps"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") == "true" {
			tb.Fatal(err)
		} else if err != nil {
			tb.Skip(err)
		}
	}
	s := &site{TB: tb, dir: tb.TempDir()}
	s.put("minion", "id: web1\nroot_dir: DIR\nfile_client: local\n"+
		"file_roots: {base: [DIR/salt], dev: [DIR/dev]}\npillar_roots: {base: [DIR/pillar]}\n"+settings)
	s.put(files...)
	var err error
	s.settings, err = config.LoadAgent(config.Source{Dir: s.dir})
	s.check(err)
	client := func(options fileserver.Options) *fileserver.Client {
		server, err := fileserver.NewServer(options)
		s.check(err)
		return fileserver.NewClient(server, "")
	}
	set := extension.New(extension.Options{Settings: &s.settings.Common, Env: func() *function.Env { return s.env }})
	tb.Cleanup(set.Close)
	log := zerolog.New(s).Level(zerolog.InfoLevel)
	s.env = function.NewEnv(function.Env{
		ID: "web1", Settings: config.SettingsOf(s.settings.Opts), CacheDir: s.settings.CacheDir, Log: log,
		Functions: builtin.Functions().With(set.Functions()), Extensions: set,
		Files: client(fileserver.StateOptions(&s.settings.Common)),
		Grains: grains.NewStore(grains.Options{
			ID: "web1", Dir: s.dir, Configured: s.settings.Grains, Custom: set.Grains, Log: log,
		}),
	})

	compiler := &pillar.Local{Tree: client(fileserver.PillarOptions(&s.settings.Common)), Env: s.env}
	s.env.Pillar = pillar.NewStore(s.settings, s.env.Grains, compiler, log)
	return s
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *site) expectLog(text string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !strings.Contains(s.log.String(), text) {
		s.Errorf("the log lacks %q:\n%s", text, &s.log)
	}
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) put(files ...string) {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(s.dir, files[i])
		s.check(fileserver.Store(path, strings.NewReader(strings.ReplaceAll(files[i+1], "DIR", s.dir))))
		if strings.HasPrefix(files[i+1], "#!/") {
			s.check(os.Chmod(path, 0o700))
		}
	}
}

func (s *site) run(ctx context.Context, words ...string) string {
	positional, keywords := args.Parse(words[1:], nil)
	return value.Text(function.Execute(ctx, s.env, &function.Job{}, words[0], positional, keywords).Value)
}

func (s *site) call(words ...string) string { return s.run(s.Context(), words...) }

func (s *site) expect(want string, words ...string) {
	s.Helper()
	if got := s.call(words...); !strings.Contains(got, want) {
		s.Errorf("%q gave %q, want %q", words, got, want)
	}
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting for " + what)
		}
	}
}

// awaitPID returns the process id that the code under test writes to a file.
func (s *site) awaitPID(name string) (pid int) {
	s.eventually(name, func() bool {
		text, _ := os.ReadFile(filepath.Join(s.dir, name))
		_, err := fmt.Sscan(string(text), &pid)
		return err == nil
	})
	return pid
}

func running(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
	return len(state) > 0 && !strings.Contains(string(state), "Z")
}
