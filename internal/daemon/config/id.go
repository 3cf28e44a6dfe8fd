package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	maxIDBytes = 255
	dnsTimeout = 2 * time.Second
)

func (a *agentFile) settleID(s *written, guess func() string, callFunction func(*Agent) (string, error)) error {
	cache := filepath.Join(a.Dir, "minion_id")
	if a.ID == "" && a.IDCaching {
		cached, err := readText(cache)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("read the cached id: %w", err)
		}
		firstLine, _, _ := strings.Cut(cached, "\n")
		if id := strings.TrimSpace(firstLine); id != "localhost" {
			a.ID, s.places["id"] = id, cache+":1"
		}
	}

	guessed := a.ID == ""
	if guessed {
		s.places["id"] = "host name"
		a.ID = guess()
		if value.Truth(a.IDFunction) {
			if err := a.askForID(s, callFunction); err != nil {
				return err
			}
		}
		if a.IDLowercase {
			a.ID = strings.ToLower(a.ID)
		}
		if err := a.removeDomain(s); err != nil {
			return err
		}
	}

	bare := a.ID
	if !strings.HasSuffix(a.ID, a.AppendDomain) && !strings.HasSuffix(a.ID, ".") && net.ParseIP(a.ID) == nil {
		a.ID += "." + a.AppendDomain
	}
	if problem := idProblem(a.ID); problem != "" {
		return s.fault("id", "%s", problem)
	}
	if guessed && a.IDCaching && bare != "localhost" {
		if err := cacheID(cache, bare); err != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("the id is not cached, so it will follow the host name: %v", err))
		}
	}

	return nil
}

// askForID replaces the guessed id with the answer of id_function, which runs under the guess.
func (a *agentFile) askForID(s *written, callFunction func(*Agent) (string, error)) error {
	if callFunction == nil {
		return s.fault("id_function", "has given no id yet; run `brine call --local test.ping` once, or set id")
	}

	provisional := a.Agent
	provisional.Opts = a.Opts.Copy().Set("id", value.Str(a.ID))
	if err := provisional.settleFolders(s, agentRole.name, a.ID); err != nil {
		return err
	}
	provisional.completeOpts(s)

	id, err := callFunction(&provisional)
	if err != nil {
		return s.fault("id_function", "gave no id: %w", err)
	}
	a.ID, s.places["id"] = id, s.places["id_function"]
	return nil
}

func (a *agentFile) removeDomain(s *written) error {
	switch domain := a.IDRemoveDomain.(type) {
	case value.Bool:
		if bool(domain) && net.ParseIP(a.ID) == nil {
			a.ID, _, _ = strings.Cut(a.ID, ".")
		}
	case value.Str:
		if at := len(a.ID) - len(domain) - 1; at > 0 && strings.EqualFold(a.ID[at:], "."+string(domain)) {
			a.ID = a.ID[:at]
		}
	default:
		return s.fault("minion_id_remove_domain", "must be true, false or a domain, but is %s", describe(domain))
	}

	return nil
}

func cacheID(path, id string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(id), 0o644)
}

// idProblem says why id cannot be the name of a folder, or returns nothing.
func idProblem(id string) string {
	switch {
	case len(id) > maxIDBytes:
		return fmt.Sprintf("must be at most %d bytes long", maxIDBytes)
	case id == "" || id == "." || id == "..":
		return `must not be empty, "." or ".."`
	case strings.ContainsAny(id, `/\`):
		return "must not contain a slash or a backslash"
	case !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl):
		return "must be UTF-8 without control characters"
	}
	return ""
}

// guessID returns the machine's full name, else its host name, else an address.
func guessID() string {
	if host, err := os.Hostname(); err == nil && !isLocalName(host) {
		ctx, cancel := context.WithTimeout(context.Background(), dnsTimeout)
		defer cancel()
		return qualify(ctx, host)
	}

	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return "localhost"
}

// qualify returns the first dotted name of host's addresses, or else host.
func qualify(ctx context.Context, host string) string {
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host)
	for _, address := range addresses {
		names, _ := net.DefaultResolver.LookupAddr(ctx, address)
		for _, name := range names {
			name = strings.TrimSuffix(name, ".")
			if strings.Contains(name, ".") && !isLocalName(name) {
				return name
			}
		}
	}
	return host
}

func isLocalName(name string) bool {
	return name == "" || strings.HasPrefix(name, "localhost") || strings.HasPrefix(name, "ip6-")
}
