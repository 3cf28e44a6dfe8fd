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
		seed, err = createKey(path)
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

func createKey(path string) (seed []byte, err error) {
	key, err := nkeys.CreateUser()
	if err != nil {
		return nil, err
	}
	seed = []byte(trust.Seed(key) + "\n")
	return seed, atomicfile.Write(path, seed, 0o600)
}

// meshRecord is what an agent has learned of its mesh, as mesh.json keeps it.
type meshRecord struct {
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

// meshStore guards the meshRecord and its file.
type meshStore struct {
	path  string
	roots []*x509.Certificate

	mu    sync.Mutex
	known meshRecord
	saved []byte
}

// loadMesh reads what the agent has learned, and drops what the settings or a new token have outdated.
func loadMesh(settings *config.Agent, token *trust.JoinToken) (*meshStore, error) {
	m := &meshStore{path: filepath.Join(settings.DataDir, meshFile)}
	err := m.read()
	if err != nil {
		return nil, err
	}

	m.roots, err = trust.ReadAuthorities(settings.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("tls_ca: %w", err)
	}
	fingers := make([]string, len(settings.Fingers))
	for i, finger := range settings.Fingers {
		fingers[i], err = trust.ParsePin(finger)
		if err != nil {
			return nil, fmt.Errorf("brine_finger: %w", err)
		}
	}

	m.known.Version = bus.FormatVersion
	m.known.applySettings(settings, fingers)
	if token != nil {
		m.known.applyToken(token)
	}

	if m.anchors().Empty() {
		return m, refuseFirstUse(settings)
	}
	return m, nil
}

// read loads the file, which may be missing.
func (m *meshStore) read() (err error) {
	m.saved, err = os.ReadFile(m.path)
	if err == nil {
		err = bus.DecodeJSON(m.saved, &m.known)
	}

	if _, newer := errors.AsType[*bus.UnsupportedError](err); newer {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be read (%w): remove it to trust the controller anew", m.path, err)
	}
	return nil
}

// applySettings forgets the trust that came from other fingerprints, and the addresses that came from other masters.
func (k *meshRecord) applySettings(settings *config.Agent, fingers []string) {
	if len(fingers) > 0 && !slices.Equal(fingers, k.Fingers) {
		k.Pins, k.Authorities = nil, nil
	} else if len(fingers) == 0 && len(k.Authorities) == 0 && len(k.Pins) == 0 {
		k.Pins = k.Fingers // dropping the setting is no reason to trust anyone
	}
	k.Fingers = fingers

	if settings.MasterSet && !slices.Equal(settings.Masters, k.Masters) {
		k.Masters = settings.Masters
		k.Joined, k.Learned = nil, nil
	}
}

// applyToken starts afresh from a token that the agent has not seen before.
func (k *meshRecord) applyToken(token *trust.JoinToken) {
	digest := trust.Fingerprint([]byte(token.Secret))
	if digest == k.Token {
		return
	}

	k.Token = digest
	k.Joined, k.Learned = token.Addresses, nil
	k.Pins, k.Authorities = token.Pins, nil
}

// refuseFirstUse fails on a machine that pins its Salt master: to trust whichever controller answers would undo that.
func refuseFirstUse(settings *config.Agent) error {
	pin := settings.SaltPin()
	if pin == "" {
		return nil
	}

	fix := "Join with a token from `brine token`, " +
		"or set brine_finger to the master.pub that `brine key -F` shows on a controller"
	if strings.HasPrefix(settings.ID, bus.SyndicPrefix) {
		fix = "Set brine_finger, in the master file, " +
			"to the master.pub that `brine key -F` shows on a higher controller"
	}
	return fmt.Errorf("%s, so brine does not trust the first controller that answers. %s", pin, fix)
}

// CheckTrust says why an agent would not start unless it is given a join token. It writes nothing.
func CheckTrust(settings *config.Agent) error {
	_, err := loadMesh(settings, nil)
	return err
}

func (m *meshStore) anchors() trust.Anchors {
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

func (m *meshStore) addresses() (joined, learned []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known.Joined, m.known.Learned
}

// change edits the record, and saves it if that changed anything.
func (m *meshStore) change(edit func(*meshRecord)) error {
	m.mu.Lock()
	defer m.mu.Unlock()

	edit(&m.known)
	data, err := json.MarshalIndent(m.known, "", "  ")
	if err != nil || bytes.Equal(data, m.saved) {
		return err
	}
	if err := atomicfile.Write(m.path, data, 0o600); err != nil {
		return err
	}
	m.saved = data
	return nil
}
