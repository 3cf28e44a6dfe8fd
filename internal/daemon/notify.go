package daemon

import (
	"net"
	"os"
	"sync"

	"github.com/rs/zerolog"
)

// notifySocket returns the address at which systemd listens to a unit of Type=notify, or "". The first call takes it
// out of the environment: a job's command that found it there would speak for the daemon, and could have it stopped.
var notifySocket = sync.OnceValue(func() string {
	const variable = "NOTIFY_SOCKET"
	address := os.Getenv(variable)
	_ = os.Unsetenv(variable)
	return address
})

// NotifyReady tells systemd, if it asked, that the daemon has started. Call it once the daemon's own set-up has
// succeeded, and before it waits for another machine: systemd ends a daemon that stays silent for 90 seconds.
func NotifyReady(log zerolog.Logger) {
	address := notifySocket()
	if address == "" {
		return
	}

	// go-systemd would do this, but only while the address is still in the environment.
	conn, err := net.Dial("unixgram", address)
	if err == nil {
		defer conn.Close()
		_, err = conn.Write([]byte("READY=1"))
	}
	if err != nil {
		log.Error().Err(err).Msg("cannot tell systemd that the daemon has started")
	}
}
