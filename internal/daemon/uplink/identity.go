package uplink

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	keyFile  = "agent.key"
	meshFile = "mesh.json"
)

// loadKey returns the agent's key, and makes it on first use.
func loadKey(dataDir string) (nkeys.KeyPair, error) {
	path := filepath.Join(dataDir, keyFile)
	// The daemon and `brine call` may both find it missing.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	seed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		var key nkeys.KeyPair
		if key, err = nkeys.CreateUser(); err == nil {
			seed = []byte(trust.Seed(key) + "\n")
			err = atomicfile.Write(path, seed, 0o600)
		}
	}
	if err != nil {
		return nil, err
	}
	key, err := nkeys.FromSeed(bytes.TrimSpace(seed))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): remove it, and accept the agent's new key", path, err)
	}
	return key, nil
}

// knowledge is what an agent has learned of its mesh, as mesh.json keeps it.
type knowledge struct {
	Version int `json:"v"`
	// Masters, Fingers and Token say what the rest was learned from: it is
	// dropped when an operator points the agent elsewhere.
	Masters []string `json:"masters,omitempty"`
	Fingers []string `json:"fingers,omitempty"`
	Token   string   `json:"token_digest,omitempty"`

	// Joined are a join token's addresses, and Learned the mesh's own.
	Joined  []string `json:"joined,omitempty"`
	Learned []string `json:"learned,omitempty"`
	// Pins come from a token or from first use, until the mesh names its Authorities.
	Pins        []string `json:"pins,omitempty"`
	Authorities [][]byte `json:"authorities,omitempty"`
}

// mesh guards the knowledge and its file.
type mesh struct {
	path  string
	roots []*x509.Certificate

	mu    sync.Mutex
	known knowledge
	saved []byte
}

func loadMesh(settings *config.Agent, token *trust.JoinToken) (*mesh, error) {
	m := &mesh{path: filepath.Join(settings.DataDir, meshFile)}
	var err error
	if m.saved, err = os.ReadFile(m.path); err == nil {
		err = bus.DecodeJSON(m.saved, &m.known)
	}
	if _, newer := errors.AsType[*bus.UnsupportedError](err); newer {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read (%w): remove it to trust the controller anew", m.path, err)
	}
	if m.roots, err = trust.ReadAuthorities(settings.TLSCA); err != nil {
		return nil, fmt.Errorf("tls_ca: %w", err)
	}
	fingers := make([]string, len(settings.Fingers))
	for i, finger := range settings.Fingers {
		if fingers[i], err = trust.ParsePin(finger); err != nil {
			return nil, fmt.Errorf("brine_finger: %w", err)
		}
	}
	known := &m.known
	if len(fingers) > 0 && !slices.Equal(fingers, known.Fingers) {
		known.Pins, known.Authorities = nil, nil
	} else if len(fingers) == 0 && len(known.Authorities) == 0 && len(known.Pins) == 0 {
		known.Pins = known.Fingers // dropping the setting is no reason to trust anyone
	}
	if settings.MasterSet && !slices.Equal(settings.Masters, known.Masters) {
		known.Masters, known.Joined, known.Learned = settings.Masters, nil, nil
	}
	known.Version, known.Fingers = bus.FormatVersion, fingers
	if token != nil {
		if digest := trust.Fingerprint([]byte(token.Secret)); digest != known.Token {
			known.Token, known.Joined, known.Learned, known.Pins, known.Authorities = digest, token.Addresses, nil, token.Pins, nil
		}
	}
	if m.anchors().Empty() {
		return m, refuseFirstUse(settings)
	}
	return m, nil
}

// refuseFirstUse fails on a machine that pins its Salt master: to trust whichever controller answers would undo that.
func refuseFirstUse(settings *config.Agent) error {
	pin := settings.SaltPin()
	if pin == "" {
		return nil
	}

	fix := "Join with a token from `brine token`, or set brine_finger to the master.pub that `brine key -F` shows on a controller"
	if strings.HasPrefix(settings.ID, bus.SyndicPrefix) {
		fix = "Set brine_finger, in the master file, to the master.pub that `brine key -F` shows on a higher controller"
	}
	return fmt.Errorf("%s, so brine does not trust the first controller that answers. %s", pin, fix)
}

// CheckTrust says why an agent would not start unless it is given a join token. It writes nothing.
func CheckTrust(settings *config.Agent) error {
	_, err := loadMesh(settings, nil)
	return err
}

func (m *mesh) anchors() trust.Anchors {
	m.mu.Lock()
	defer m.mu.Unlock()
	anchors := trust.Anchors{Pins: slices.Concat(m.known.Fingers, m.known.Pins), Roots: slices.Clone(m.roots)}
	for _, der := range m.known.Authorities {
		if root, err := x509.ParseCertificate(der); err == nil {
			anchors.Roots = append(anchors.Roots, root)
		}
	}
	return anchors
}

func (m *mesh) addresses() (joined, learned []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known.Joined, m.known.Learned
}

// change edits the knowledge, and saves it if that changed anything.
func (m *mesh) change(edit func(*knowledge)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(&m.known)
	data, err := json.MarshalIndent(m.known, "", "  ")
	if err != nil || bytes.Equal(data, m.saved) {
		return err
	}
	if err = atomicfile.Write(m.path, data, 0o600); err == nil {
		m.saved = data
	}
	return err
}
