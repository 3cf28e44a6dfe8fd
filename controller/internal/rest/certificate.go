package rest

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"os"
	"sync"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
)

// certificateFiles follows ssl_crt, ssl_chain and ssl_key. It keeps the last good pair
// while they are bad, as they are in the middle of a renewal.
type certificateFiles struct {
	web *config.HTTP
	log zerolog.Logger

	mu      sync.Mutex
	text    []byte
	current *tls.Certificate
	failing bool
}

func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	err := f.refreshLocked()
	if err != nil && !f.failing {
		f.log.Warn().Err(err).Msg("the last good certificate stays in use")
	}
	f.failing = err != nil
	return f.current, nil
}

func (f *certificateFiles) refreshLocked() error {
	var parts [3][]byte
	for i, path := range []string{f.web.Certificate, f.web.Chain, f.web.Key} {
		if path == "" {
			continue
		}

		var err error
		parts[i], err = os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("rest_cherrypy: %w", err)
		}
	}

	text := bytes.Join(parts[:], []byte("\n"))
	if bytes.Equal(text, f.text) {
		return nil
	}

	pair, err := tls.X509KeyPair(bytes.Join(parts[:2], []byte("\n")), parts[2])
	if err != nil {
		return fmt.Errorf("rest_cherrypy: ssl_crt and ssl_key: %w", err)
	}

	f.text, f.current = text, &pair
	return nil
}
