package command

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	// demoTimeout bounds each wait for a daemon to start or stop.
	demoTimeout = time.Minute
	demoPoll    = 50 * time.Millisecond
	demoPrefix  = "brine-demo-"
)

// demoSite is a copy of examples/site, which this package may not import. A test keeps the two alike.
//
//go:embed demosite
var demoSite embed.FS

var demoAgents = []struct{ id, role string }{{"web1", "web"}, {"web2", "web"}, {"db1", "db"}}

// demoDaemons names them in the order in which they stop.
func demoDaemons() (names []string) {
	for _, agent := range demoAgents {
		names = append(names, agent.id)
	}
	return append(names, "controller")
}

func (p *program) demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "start a controller and three agents in a temporary folder, run a few jobs and apply states",
		Flags: []cli.Flag{
			switchFlag("keep", "leave it all running"),
			textFlag("stop", "stop the demo that was kept in `FOLDER`, and delete that"),
		},
		Action: p.runDemo,
	}
}

func (p *program) runDemo(c *cli.Context) error {
	if c.IsSet("stop") {
		return removeKeptDemo(c.Context, c.String("stop"))
	}

	dir, err := os.MkdirTemp("", demoPrefix)
	if err != nil {
		return err
	}
	d := &demo{program: p, dir: dir, daemons: map[string]*exec.Cmd{}}
	err = d.run(c.Context)
	if err == nil && c.Bool("keep") {
		d.explainKept()
		return nil
	}

	for _, name := range demoDaemons() {
		d.stop(name)
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		return err
	}
	fmt.Fprintln(p.Out, "\nThe demo has stopped and cleaned up. With --keep it stays up for you to try.")
	return nil
}

// demo runs the real commands as processes, and shows each.
type demo struct {
	*program
	dir, binary string
	daemons     map[string]*exec.Cmd
}

func (d *demo) run(ctx context.Context) error {
	if err := d.copyBinary(); err != nil {
		return err
	}

	fmt.Fprintf(d.Out, "Starting a controller and %d agents on 127.0.0.1, in %s\n", len(demoAgents), d.dir)
	token, err := d.startController(ctx)
	if err != nil {
		return err
	}
	if err := d.startAgents(ctx, token); err != nil {
		return err
	}

	for _, words := range demoSteps() {
		if err := d.show(ctx, words); err != nil {
			return err
		}
	}
	return nil
}

// copyBinary puts the binary in the demo's folder: `go run` deletes its own, which a kept demo still needs.
func (d *demo) copyBinary() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}

	d.binary = filepath.Join(d.dir, "brine"+filepath.Ext(self))
	if os.Link(self, d.binary) == nil {
		return nil
	}
	code, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	return os.WriteFile(d.binary, code, 0o700)
}

// startController returns a join token once the controller is up.
func (d *demo) startController(ctx context.Context) (token string, err error) {
	site, err := fs.Sub(demoSite, "demosite")
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(d.dir, site); err != nil {
		return "", err
	}

	roots := fmt.Sprintf("file_roots: {base: [%q]}\npillar_roots: {base: [%q]}\n",
		filepath.Join(d.dir, "states"), filepath.Join(d.dir, "pillar"))
	if err := d.start("controller", "master", "interface: 127.0.0.1\nret_port: 0\n"+roots, "controller"); err != nil {
		return "", err
	}
	return d.await(ctx, "controller", "token")
}

// startAgents returns once every agent answers.
func (d *demo) startAgents(ctx context.Context, token string) error {
	tokenFile := filepath.Join(d.dir, "token")
	if err := os.WriteFile(tokenFile, []byte(token), 0o600); err != nil {
		return err
	}

	const format = "id: %s\nenable_fqdns_grains: false\nenable_gpu_grains: false\ngrains: {role: %s, folder: %q}\n"
	for _, agent := range demoAgents {
		settings := fmt.Sprintf(format, agent.id, agent.role, filepath.Join(d.dir, agent.id, "site"))
		if err := d.start(agent.id, "minion", settings, "agent", "--join-file", tokenFile); err != nil {
			return err
		}
	}

	for _, agent := range demoAgents {
		if _, err := d.await(ctx, agent.id, "exec", agent.id, "test.ping"); err != nil {
			return err
		}
	}
	return nil
}

func demoSteps() [][]string {
	count, uptime := "for n in 1 2 3; do echo step $n; sleep 0.3; done", "uptime"
	if _, err := exec.LookPath(uptime); err != nil {
		uptime = "hostname"
	}
	if runtime.GOOS == "windows" {
		count = "echo step 1& echo step 2& echo step 3"
	}

	return [][]string{
		{"key"},
		{"exec", "*", "test.ping"},
		{"exec", "*", "cmd.run", uptime},
		{"exec", "-G", "role:db", "grains.item", "os", "role"},
		{"exec", "--follow", "web*", "cmd.run", count},
		{"check"},
		{"exec", "--follow", "--state-output=terse", "web1", "state.apply"},
		{"exec", "--state-verbose=False", "web1", "state.apply"},
		{"jobs", "list", "-n", "4"},
	}
}

func (d *demo) command(ctx context.Context, settingsOf string, words ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, d.binary, words...)
	// The user's own BRINE_ variables would point it at a real mesh.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "BRINE_")
	})
	command.Env = append(command.Env, "BRINE_CONFIG_DIR="+filepath.Join(d.dir, settingsOf))
	return command
}

func (d *demo) logOf(name string) string { return filepath.Join(d.dir, name, "log") }

// start writes a daemon's settings file into a folder of its own, and starts the daemon there.
func (d *demo) start(name, file, settings string, words ...string) error {
	dir := filepath.Join(d.dir, name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	settings += fmt.Sprintf("root_dir: %q\ndata_dir: data\npidfile: pid\n", dir)
	if err := os.WriteFile(filepath.Join(dir, file), []byte(settings), 0o600); err != nil {
		return err
	}

	log, err := os.Create(d.logOf(name))
	if err != nil {
		return err
	}
	defer log.Close()

	daemon := d.command(context.Background(), name, words...)
	daemon.Stderr, daemon.SysProcAttr = log, ownSession()
	if err := daemon.Start(); err != nil {
		return err
	}
	d.daemons[name] = daemon
	return nil
}

// await repeats a command until it succeeds, and returns its output.
func (d *demo) await(ctx context.Context, daemon string, words ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, demoTimeout)
	defer cancel()

	for {
		if out, err := d.command(ctx, "controller", words...).Output(); err == nil {
			return string(out), nil
		}
		if !retry.Pause(ctx, demoPoll) {
			log, _ := os.ReadFile(d.logOf(daemon))
			return "", fmt.Errorf("%s did not come up (%w):\n%s", daemon, ctx.Err(), log)
		}
	}
}

func (d *demo) show(ctx context.Context, words []string) error {
	fmt.Fprintf(d.Out, "\n$ brine %s\n", shellescape.QuoteCommand(words))
	command := d.command(ctx, "controller", words...)
	command.Stdout, command.Stderr = d.Out, d.Err
	return command.Run()
}

func (d *demo) stop(name string) {
	daemon := d.daemons[name]
	if daemon == nil {
		return
	}
	askToEnd(daemon.Process)
	killer := time.AfterFunc(demoTimeout, func() { _ = daemon.Process.Kill() })
	defer killer.Stop()
	_ = daemon.Wait()
}

func askToEnd(process *os.Process) {
	if process.Signal(syscall.SIGTERM) != nil {
		_ = process.Kill() // Windows has no gentler way
	}
}
