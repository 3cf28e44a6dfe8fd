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
func (d *sshDriver) addHostCheck(settings *ssh.ClientConfig) error {
	fingerprints, types, err := parseHostKeys(d.HostKeys)
	if err != nil {
		return err
	}

	inFile := func(string, net.Addr, ssh.PublicKey) error { return errors.ErrUnsupported }
	if d.KnownHosts != "" {
		inFile, err = knownhosts.New(d.KnownHosts)
		if err != nil {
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

	settings.HostKeyAlgorithms = hostKeyAlgorithms(types)
	settings.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		fingerprint := ssh.FingerprintSHA256(key)
		err := inFile(host, remote, key)
		_, revoked := errors.AsType[*knownhosts.RevokedError](err)
		if !revoked && (err == nil || slices.Contains(fingerprints, fingerprint)) {
			return nil
		}

		const format = "its host key (%s %s) is not one that host_key or known_hosts trusts"
		return fmt.Errorf(format, key.Type(), fingerprint)
	}
	return nil
}

// parseHostKeys reads the setting host_key. It returns the types of those that are given as whole keys.
func parseHostKeys(texts []string) (fingerprints, types []string, err error) {
	for _, text := range texts {
		if strings.HasPrefix(text, "SHA256:") {
			fingerprints = append(fingerprints, strings.TrimSpace(text))
			continue
		}

		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
		if err != nil {
			return nil, nil, errors.New(
				"host_key must be a public key such as 'ssh-ed25519 AAAA…', or a fingerprint such as 'SHA256:…'")
		}
		fingerprints, types = append(fingerprints, ssh.FingerprintSHA256(key)), append(types, key.Type())
	}
	return fingerprints, types, nil
}

// hostKeyAlgorithms puts the known types first, since a device with several keys must show the one that is known.
func hostKeyAlgorithms(knownTypes []string) (algorithms []string) {
	for _, kind := range knownTypes {
		if kind == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		algorithms = append(algorithms, kind)
	}

	return append(algorithms, ssh.KeyAlgoED25519,
		ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
}
