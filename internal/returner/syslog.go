package returner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	maxSyslogTag = 32
	// A name's place in these lists is its number.
	syslogLevels     = "EMERG ALERT CRIT ERR WARNING NOTICE INFO DEBUG"
	syslogFacilities = "KERN USER MAIL DAEMON AUTH SYSLOG LPR NEWS UUCP CRON AUTHPRIV FTP NTP AUDIT CONSOLE CLOCK " +
		"LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7"
	syslogFlags = "PID CONS ODELAY NDELAY NOWAIT PERROR"
)

func syslogNumber(option, name, known string) (int, error) {
	short, prefixed := strings.CutPrefix(name, "LOG_")
	if number := slices.Index(strings.Fields(known), short); prefixed && number >= 0 {
		return number, nil
	}
	choices := "LOG_" + strings.ReplaceAll(known, " ", ", LOG_")
	return 0, fmt.Errorf("syslog.%s has %q, which is not one of %s", option, name, choices)
}

// toSyslog speaks the protocol itself, because log/syslog has no deadlines and is missing on Windows.
func toSyslog(c *function.Call, ret *value.Dict) error {
	o := optionsOf(c, "syslog", ret)
	level, badLevel := syslogNumber("level", o.text("level", "LOG_INFO"), syslogLevels)
	facility, badFacility := syslogNumber("facility", o.text("facility", "LOG_USER"), syslogFacilities)
	body, err := encode(ret)
	flags := o.list("options")
	for _, flag := range flags {
		_, badFlag := syslogNumber("options", flag, syslogFlags)
		err = errors.Join(err, badFlag)
	}

	if err := errors.Join(err, badLevel, badFacility); err != nil {
		return err
	}

	tag := o.text("tag", "salt-minion")
	if len(tag) > maxSyslogTag || strings.ContainsAny(tag, "\r\n") {
		return fmt.Errorf("syslog.tag must be one line of at most %d characters", maxSyslogTag)
	}
	if slices.Contains(flags, "LOG_PID") {
		tag = fmt.Sprintf("%s[%d]", tag, os.Getpid())
	}
	if slices.Contains(flags, "LOG_PERROR") {
		fmt.Fprintf(os.Stderr, "%s: %s\n", tag, body)
	}

	conn, err := dialSyslog(c.Ctx, o.text("address", ""))
	if err != nil {
		return err
	}
	defer conn.Close()
	stop := context.AfterFunc(c.Ctx, func() { _ = conn.Close() })
	defer stop()

	// Over the network, a message also names its host.
	if !strings.HasPrefix(conn.RemoteAddr().Network(), "unix") {
		tag = c.Env.ID + " " + tag
	}

	_, err = fmt.Fprintf(conn, "<%d>%s %s: %s\n", facility<<3|level, time.Now().Format(time.Stamp), tag, body)
	return err
}

func dialSyslog(ctx context.Context, address string) (conn net.Conn, err error) {
	var dialer net.Dialer
	if network, host, isURL := strings.Cut(address, "://"); isURL {
		if network != "udp" && network != "tcp" {
			return nil, errors.New("syslog.address must be a socket's path, udp://HOST:PORT or tcp://HOST:PORT")
		}
		return dialer.DialContext(ctx, network, withPort(host, "514"))
	}

	paths := []string{address}
	if address == "" {
		paths = []string{"/var/run/syslog", "/var/run/log", "/dev/log"}
	}

	for _, path := range paths {
		for _, network := range []string{"unixgram", "unix"} {
			conn, err = dialer.DialContext(ctx, network, path)
			if err == nil {
				return conn, nil
			}
		}
	}
	return nil, fmt.Errorf("no syslog daemon is listening: %w", err)
}

// withPort adds a port to an address that has none.
func withPort(address, port string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), port)
}
