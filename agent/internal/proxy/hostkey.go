package proxy

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// addHostCheck accepts a key that host_key or known_hosts has, unless the file revokes it. It trusts none on first use.
func (d *sshDriver) addHostCheck(settings *ssh.ClientConfig) (err error) {
	var fingerprints, types []string
	for _, text := range d.HostKeys {
		if strings.HasPrefix(text, "SHA256:") {
			fingerprints = append(fingerprints, strings.TrimSpace(text))
		} else if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
			fingerprints, types = append(fingerprints, ssh.FingerprintSHA256(key)), append(types, key.Type())
		} else {
			return errors.New("host_key must be a public key such as 'ssh-ed25519 AAAA…', or a fingerprint such as 'SHA256:…'")
		}
	}
	inFile := func(string, net.Addr, ssh.PublicKey) error { return errors.ErrUnsupported }
	if d.KnownHosts != "" {
		if inFile, err = knownhosts.New(d.KnownHosts); err != nil {
			return fmt.Errorf("known_hosts: %w", err)
		}
		// The file tells which keys it has for a host only by refusing another.
		blank, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
		if refusal, ok := errors.AsType[*knownhosts.KeyError](inFile(d.address, &net.TCPAddr{}, blank)); ok {
			for _, known := range refusal.Want {
				types = append(types, known.Key.Type())
			}
		}
	}
	// A device with several keys must show the one that is known.
	for _, kind := range append(types, ssh.KeyAlgoED25519) {
		if kind == ssh.KeyAlgoRSA {
			settings.HostKeyAlgorithms = append(settings.HostKeyAlgorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		settings.HostKeyAlgorithms = append(settings.HostKeyAlgorithms, kind)
	}
	settings.HostKeyAlgorithms = append(settings.HostKeyAlgorithms, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
	settings.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		err := inFile(host, remote, key)
		if _, revoked := errors.AsType[*knownhosts.RevokedError](err); !revoked && (err == nil || slices.Contains(fingerprints, ssh.FingerprintSHA256(key))) {
			return nil
		}
		return fmt.Errorf("its host key (%s %s) is not one that host_key or known_hosts trusts", key.Type(), ssh.FingerprintSHA256(key))
	}
	return nil
}
