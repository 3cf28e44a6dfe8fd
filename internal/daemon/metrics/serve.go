package metrics

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"
)

// The endpoint has no login, so these bound what a stranger can make the daemon spend.
const (
	maxConnections = 64
	maxScrapes     = 4
	maxHeaderBytes = 16 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 30 * time.Second
)

// Serve listens until stop is called. Each scrape calls read, and /healthz fails while health does.
func (s *Set) Serve(log zerolog.Logger, health func() error, read func(Scrape)) (stop func(), err error) {
	if s == nil {
		return func() {}, nil
	}

	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		return nil, fmt.Errorf("metrics_address: %w", err)
	}

	s.registry.MustRegister(reader(read))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics",
		promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})

	server := &http.Server{
		Handler: routes, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			log.Error().Err(err).Msg("the metrics are no longer served")
		}
	}()

	return func() {
		_ = server.Close()
		<-done
	}, nil
}
