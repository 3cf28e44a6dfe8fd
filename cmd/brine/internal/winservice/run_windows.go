package winservice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
)

// progressGap is how often the service tells the manager that it is still on its way up or down.
const progressGap = 2 * time.Second

// TokenPath is where a join token waits, until the service has used it.
func TokenPath(settings *config.Agent) string { return filepath.Join(settings.DataDir, "join-token") }

// LogPath is where the service logs, since it has no standard error.
func LogPath(settings *config.Agent) string {
	return cmp.Or(settings.LogFile, filepath.Join(settings.DataDir, "agent.log"))
}

// Run runs an agent until the service manager stops it.
func Run(name string, cfg agent.Config) error {
	err := svc.Run(name, handler{name, cfg})
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return errors.New("only the service manager can start this; see brine agent install")
	}
	return err
}

type handler struct {
	name string
	cfg  agent.Config
}

func (h handler) Execute(
	_ []string, requests <-chan svc.ChangeRequest, report chan<- svc.Status,
) (ownCode bool, code uint32) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	started, ended := make(chan struct{}, 1), make(chan error, 1)
	h.cfg.Started = func() { started <- struct{}{} }
	go func() { ended <- serve(ctx, h.cfg) }()
	pending := func(state svc.State) svc.Status {
		return svc.Status{State: state, WaitHint: uint32(15 * progressGap.Milliseconds())}
	}
	status := pending(svc.StartPending)
	for {
		var progress <-chan time.Time
		if status.State != svc.Running {
			status.CheckPoint++
			progress = time.After(progressGap)
		}

		report <- status
		select {
		case <-progress:
		case <-started:
			status = svc.Status{
				State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown | svc.AcceptPreShutdown,
			}
		case request := <-requests:
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown || request.Cmd == svc.PreShutdown {
				status = pending(svc.StopPending)
				stop()
			}
		case err := <-ended:
			if err == nil {
				return false, 0
			}
			h.logEvent(err)
			return true, 1
		}
	}
}

// logEvent is the only way to tell of settings so broken that they name no log file.
func (h handler) logEvent(failure error) {
	if log, err := eventlog.Open(h.name); err == nil {
		_ = log.Error(1, failure.Error())
		_ = log.Close()
	}
}

func serve(ctx context.Context, cfg agent.Config) error {
	settings, err := config.LoadAgent(config.Source{Dir: cfg.Dir, Overrides: cfg.Settings})
	if err != nil {
		return err
	}
	if err := cmp.Or(daemon.Protect(&settings.Common), daemon.MakePrivateDir(settings.DataDir)); err != nil {
		return err
	}

	token, err := os.ReadFile(TokenPath(settings))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	cfg.JoinToken = string(token)
	cfg.Admitted = func() { _ = os.Remove(TokenPath(settings)) }

	log, err := os.OpenFile(LogPath(settings), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		defer log.Close()
	}
	switch {
	case settings.LogFile != "":
		// The agent writes that file itself, and reports a failure to open it.
		cfg.Log = io.Discard
	case err != nil:
		return err
	default:
		cfg.Log = log
	}

	useUTF8Console()
	err = agent.Run(ctx, cfg)
	if err != nil {
		fmt.Fprintf(log, "%s [CRITICAL] %v\n", time.Now().Format("2006-01-02 15:04:05.000"), err)
	}
	return err
}

// useUTF8Console makes a console for commands to share. Without it each would get its own, and print
// in a code page that lacks most characters.
func useUTF8Console() {
	const utf8 = 65001
	if made, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("AllocConsole").Call(); made != 0 {
		_ = windows.SetConsoleOutputCP(utf8)
	}
}
