package bus

import (
	"crypto/ed25519"

	"github.com/nats-io/nkeys"
)

// signer is a key that is expanded once. An nkeys.KeyPair does that at each use, which costs as much as a signature.
type signer struct {
	nkeys.KeyPair
	public  string
	private ed25519.PrivateKey
}

func newSigner(key nkeys.KeyPair) (*signer, error) {
	public, err := key.PublicKey()
	if err != nil {
		return nil, err
	}

	encoded, err := key.Seed()
	if err != nil {
		return nil, err
	}

	_, seed, err := nkeys.DecodeSeed(encoded)
	if err != nil {
		return nil, err
	}
	return &signer{key, public, ed25519.NewKeyFromSeed(seed)}, nil
}

func (s *signer) PublicKey() (string, error) { return s.public, nil }

func (s *signer) Sign(input []byte) ([]byte, error) { return ed25519.Sign(s.private, input), nil }
