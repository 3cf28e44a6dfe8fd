// Package node gives a controller its name, its secrets and its connections,
// to a NATS server that it embeds or to an external cluster.
package node

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	// secretFile, in data_dir, holds the secrets of a controller whose settings name none.
	secretFile   = "secret"
	identityFile = "node.json"
	storeDir     = "store"
	// meshFile, in the store's folder, holds the id of the mesh that the store belongs to.
	meshFile = "mesh"
)

// Mode is where a controller's JetStream lives.
type Mode string

// The modes.
const (
	Lone      Mode = "lone"
	Clustered Mode = "clustered"
	External  Mode = "external"
)

// ModeOf returns the mode that settings ask for.
func ModeOf(settings *config.Controller) Mode {
	switch {
	case len(settings.BusURLs) > 0:
		return External
	case len(settings.ClusterPeers) > 0:
		return Clustered
	}
	return Lone
}

// identity is what node.json remembers from one start to the next.
type identity struct {
	Version int    `json:"v"`
	Name    string `json:"name"`
	Mode    Mode   `json:"mode"`
	// Pins are those of the secrets last in use.
	Pins []string `json:"pins"`
}

// ErrNoSecret reports a controller that has no secret yet.
var ErrNoSecret = errors.New("this controller has no secret: set cluster_secret, which `brine controller secret` makes")

// Secrets returns those in the settings, else those in data_dir, else ErrNoSecret.
func Secrets(settings *config.Controller) ([]trust.Secret, error) {
	texts := settings.ClusterSecrets
	if len(texts) == 0 {
		data, err := os.ReadFile(filepath.Join(settings.DataDir, secretFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		texts = strings.Fields(string(data))
	}

	var secrets []trust.Secret
	for _, text := range texts {
		if !slices.Contains(secrets, trust.Secret(text)) {
			secrets = append(secrets, trust.Secret(text))
		}
	}

	if len(secrets) == 0 {
		return nil, ErrNoSecret
	}
	return secrets, nil
}

// SaveSecrets makes secrets those of a controller whose settings name none.
func SaveSecrets(settings *config.Controller, secrets ...trust.Secret) error {
	var text string
	for _, secret := range secrets {
		text += string(secret) + "\n"
	}
	return atomicfile.Write(filepath.Join(settings.DataDir, secretFile), []byte(text), 0o600)
}

// Pins returns the fingerprints of the CA keys that secrets give.
func Pins(secrets []trust.Secret) []string {
	pins := make([]string, len(secrets))
	for i, secret := range secrets {
		pins[i] = trust.Pin(secret.ClientAuthority().Certificate)
	}
	return pins
}

// ShareAny reports whether two lists have an item in common.
func ShareAny[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

// identify returns the controller's name and secrets. It refuses any start that would lose the store or cut the agents
// off.
func identify(settings *config.Controller) (name string, secrets []trust.Secret, err error) {
	mode, path := ModeOf(settings), filepath.Join(settings.DataDir, identityFile)
	var old identity
	saved, err := os.ReadFile(path)
	if err == nil {
		err = bus.DecodeJSON(saved, &old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s: %w", path, err)
	}

	secrets, err = Secrets(settings)
	if errors.Is(err, ErrNoSecret) && mode == Lone && old.Name == "" {
		// Only a lone controller's first start makes a secret. Later, a new one would cut the agents off.
		secrets = []trust.Secret{trust.NewSecret()}
		err = SaveSecrets(settings, secrets...)
	}
	if err != nil {
		return "", nil, err
	}

	now := identity{
		Version: bus.FormatVersion, Name: cmp.Or(settings.NodeName, old.Name, newName(mode)), Mode: mode, Pins: Pins(secrets),
	}
	if err := checkContinuity(settings, old, now); err != nil {
		return "", nil, err
	}
	if data, _ := json.MarshalIndent(now, "", "  "); string(data) != string(saved) {
		err = atomicfile.Write(path, data, 0o600)
	}
	return now.Name, secrets, err
}

func newName(mode Mode) string {
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	if host == "" || bus.Token(host) != host {
		host = "controller"
	}
	if mode == Lone {
		return host
	}

	// Machines may share a host name, and an empty replacement must not pass for the one that it replaces.
	return host + "-" + strings.ToLower(rand.Text()[:4])
}

func checkContinuity(settings *config.Controller, old, now identity) error {
	store := filepath.Join(settings.DataDir, storeDir)
	used := server.HasStreams(store)
	_, err := os.Stat(filepath.Join(store, "jetstream", bus.AccountSystem, "_js_"))

	// The store itself tells, in case node.json is gone.
	stored := Lone
	if err == nil {
		stored = Clustered
	}

	switch {
	case bus.Token(now.Name) != now.Name:
		return fmt.Errorf("node_name %q may have letters, digits, - and _ only", now.Name)
	case used && stored != now.Mode:
		return fmt.Errorf("%s holds the store of a %s controller, and the settings ask for a %s one, which would lose it. "+
			"To move, start with the old settings, run `brine backup`, and restore that into an empty data_dir: "+
			"see docs/clustering.md", store, stored, now.Mode)
	case used && stored == Clustered && old.Name != now.Name:
		return fmt.Errorf("%s belongs to the cluster member %q, and cannot be renamed. "+
			"To replace that member, empty its data_dir", store, old.Name)
	case len(old.Pins) > 0 && !ShareAny(old.Pins, now.Pins):
		return fmt.Errorf("cluster_secret has none of the secrets that this controller last used, "+
			"so no agent would trust it. "+
			"List the old one too (a lone controller's own is in %s), or start with an empty data_dir",
			filepath.Join(settings.DataDir, secretFile))
	}

	return nil
}
