package saltext

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/hashes"
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

func digestFilters() py.Funcs {
	randomHash := py.Def("size? hash_type?", func(c *py.Call) value.Value {
		largest := max(0, c.IntOr(0, 1<<31-2))
		n := py.Must(rand.Int(rand.Reader, big.NewInt(int64(largest)+1)))
		return hexDigest(newHash(c, c.StrOr(1, "md5")), n.String())
	})

	filters := py.Funcs{
		"random_hash": randomHash, "rand_str": randomHash,
		"uuid":          py.Def("val", nameUUID),
		"base64_decode": py.Def("instr", decodeBase64),
		"base64_encode": py.Def("instr", func(c *py.Call) value.Value {
			return value.Str(base64.StdEncoding.EncodeToString([]byte(c.Str(0))))
		}),
		"hmac_compute": py.Def("string shared_secret", func(c *py.Call) value.Value {
			return hexDigest(hmac.New(sha256.New, []byte(c.Str(1))), c.Str(0))
		}),
		"hmac": py.Def("string shared_secret challenge_hmac", func(c *py.Call) value.Value {
			signature := base64.StdEncoding.AppendEncode(nil, digest(hmac.New(sha256.New, []byte(c.Str(1))), c.Str(0)))
			return value.Bool(hmac.Equal(signature, []byte(c.Str(2))))
		}),
		"random_str": py.Def("size", func(c *py.Call) value.Value {
			py.CheckBytes(1, c.Int(0))
			random := randomBytes(max(0, c.Int(0)))
			return value.Str(base64.StdEncoding.EncodeToString(random)[:len(random)])
		}),
	}

	for _, name := range []string{"md5", "sha1", "sha256", "sha512"} {
		filters[name] = py.Def("instr", func(c *py.Call) value.Value { return hexDigest(newHash(c, name), c.Str(0)) })
	}
	return filters
}

func randomBytes(size int) []byte {
	random := make([]byte, size)
	py.Must(rand.Read(random))
	return random
}

func newHash(c *py.Call, name string) hash.Hash {
	start, err := hashes.Lookup(name)
	if err != nil {
		c.Fail("supports only %s", hashes.Names("and"))
	}
	return start()
}

func digest(h hash.Hash, text string) []byte {
	py.Must(io.WriteString(h, text))
	return h.Sum(nil)
}

func hexDigest(h hash.Hash, text string) value.Value {
	return value.Str(hex.EncodeToString(digest(h, text)))
}

// nameUUID returns a version 5 UUID in the namespace that Salt uses.
func nameUUID(c *py.Call) value.Value {
	const namespace = "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"
	id := digest(sha1.New(), namespace+c.Str(0))
	id[6] = id[6]&0x0f | 0x50 // the version
	id[8] = id[8]&0x3f | 0x80 // the variant
	return value.Str(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]))
}

// decodeBase64 skips what is not in the alphabet, as Python does.
func decodeBase64(c *py.Call) value.Value {
	cleaned := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && r != '_' && py.IsWord(r) || strings.ContainsRune("+/=", r) {
			return r
		}
		return -1
	}, c.Str(0))

	data, err := base64.StdEncoding.DecodeString(cleaned)
	if err != nil {
		c.Fail("got text that is not base64")
	}
	if utf8.Valid(data) {
		return value.Str(data)
	}
	return value.Bytes(data)
}
