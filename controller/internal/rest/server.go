// Package rest answers salt-api's rest_cherrypy requests.
//
// It grants nothing itself. It has the admin's connection only to log users in,
// and to fire the hooks that need no login; all else it asks in the name of a
// session, so that a controller's gate decides and filters. It keeps no state
// between requests, so several may stand behind one address.
package rest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	maxHeaderBytes = 64 << 10
	// drainTime is how long requests may go on once the API is told to stop. Their jobs outlast it.
	drainTime = 5 * time.Second
)

type server struct {
	settings *config.Controller
	web      *config.HTTP
	log      zerolog.Logger
	link     *link
	listener *listener
	routes   []route
	// running ends when the API is told to stop, and with it the streams of events.
	running  context.Context
	started  time.Time
	requests atomic.Int64
}

// Serve answers requests until ctx ends. ready may be nil.
func Serve(
	ctx context.Context, settings *config.Controller, web *config.HTTP, log zerolog.Logger, ready func(url string),
) error {
	s := &server{
		settings: settings, web: web, log: log, running: ctx, started: time.Now(),
		link: &link{file: filepath.Join(settings.DataDir, bus.CredentialsFile)},
	}
	s.routes = s.newRoutes()
	s.warnOfClients()

	var secure *tls.Config
	if !web.DisableSSL {
		files := &certificateFiles{web: web, log: log}
		if err := files.refreshLocked(); err != nil {
			return err
		}
		secure = &tls.Config{GetCertificate: files.get, MinVersion: tls.VersionTLS12}
	}

	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(web.Host, strconv.Itoa(web.Port)))
	if err != nil {
		return fmt.Errorf("rest_cherrypy: %w", err)
	}

	s.listener = &listener{Listener: socket, limit: int64(web.MaxConnections), timeout: web.SocketTimeout}
	socket, url := s.listener, "http://"
	if secure != nil {
		socket, url = tls.NewListener(socket, secure), "https://"
	}
	defer s.link.close()

	if _, err := s.link.admin(ctx); err != nil {
		log.Warn().Err(err).Msg("requests get the status 503 until a controller is in reach")
	}
	if ready != nil {
		ready(url + socket.Addr().String() + s.prefix() + "/")
	}
	return s.serve(ctx, socket)
}

func (s *server) serve(ctx context.Context, socket net.Listener) error {
	web := &http.Server{
		Handler: s, ConnContext: withConnection, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: s.web.SocketTimeout / 3, ReadTimeout: s.web.SocketTimeout, IdleTimeout: s.web.SocketTimeout,
		ErrorLog: stdlog.New(serverLog{s.log}, "", 0),
	}

	failed := make(chan error, 1)
	go func() { failed <- web.Serve(socket) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()

	if err := web.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return web.Close()
}

func (s *server) warnOfClients() {
	if len(s.settings.EnabledClients) == 0 {
		s.log.Warn().Msg("netapi_enable_clients is empty, so the API runs nothing")
	}
	for _, name := range s.settings.EnabledClients {
		if !slices.Contains(clientNames(), name) {
			s.log.Warn().Str("client", name).Msg("netapi_enable_clients: brine has no such client")
		}
	}
}

// serverLog keeps the failed handshakes, which anyone can cause, out of the usual log.
type serverLog struct{ zerolog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	level := zerolog.ErrorLevel
	if strings.Contains(string(line), "TLS handshake") {
		level = zerolog.DebugLevel
	}
	l.WithLevel(level).Msg(strings.TrimSpace(string(line)))
	return len(line), nil
}
