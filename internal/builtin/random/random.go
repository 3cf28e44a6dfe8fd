// Package random makes random values, and steady ones from a seed.
package random

import (
	"crypto/rand"
	"encoding/base64"
	"math/big"
	"strings"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/pyrandom"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "random.get_str", ReadOnly: true, OldRun: getStr, Doc: "Return a random text that can serve as a password.",
		Params: "length:int=20, chars:str=None, lowercase:bool=True, uppercase:bool=True, digits:bool=True, punctuation:bool=True, whitespace:bool=False, printable:bool=False"},
	{Name: "random.hash", Params: "value:str, algorithm:str='sha512'", ReadOnly: true, OldRun: digest, Doc: "Return a digest of a text."},
	{Name: "random.str_encode", Params: "value:str, encoder:str='base64'", ReadOnly: true, OldRun: strEncode, Doc: "Return a text as base64."},
	{Name: "random.shadow_hash", Params: "crypt_salt:str=None, password:str=None, algorithm:str='sha512'", ReadOnly: true, OldRun: shadowHash, Doc: "Return a password hash for /etc/shadow, with sha512, sha256 or md5."},
	{Name: "random.rand_int", Params: "start:int=1, end:int=10, seed=None", ReadOnly: true, OldRun: randInt, Doc: "Return a number from start to end. A seed always gives the same one."},
	{Name: "random.seed", Params: "range:int=10, hash=None", ReadOnly: true, OldRun: seeded, Doc: "Return a number below range, which is always the same for a hash, or else for this agent."},
	{Name: "random.sample", Params: "value:list, size:int, seed=None", ReadOnly: true, OldRun: sample, Doc: "Return some of a list's items."},
	{Name: "random.shuffle", Params: "value:list, seed=None", ReadOnly: true, OldRun: sample, Doc: "Return a list's items in random order."},
}

const (
	maxLength = 1 << 20

	lowercase = "abcdefghijklmnopqrstuvwxyz"
	uppercase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits    = "0123456789"
)

func draw(alphabet string, length int) string {
	letters, drawn := []rune(alphabet), make([]rune, length)
	for i := range drawn {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(letters)))) // that reader never fails
		drawn[i] = letters[n.Int64()]
	}
	return string(drawn)
}

func getStr(c *function.Call) (value.Value, error) {
	alphabet := c.Str("chars")
	if alphabet == "" || c.Bool("printable") {
		alphabet = ""
		for name, letters := range map[string]string{
			"lowercase": lowercase, "uppercase": uppercase, "digits": digits,
			"punctuation": "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", "whitespace": " \t\n\r\v\f",
		} {
			if c.Bool(name) || c.Bool("printable") {
				alphabet += letters
			}
		}
	}
	if alphabet == "" || c.Int("length") < 0 || c.Int("length") > maxLength {
		return nil, function.BadArgument("it needs some characters to choose from, and a length from 0 to %d", maxLength)
	}
	return value.Str(draw(alphabet, c.Int("length"))), nil
}

func digest(c *function.Call) (value.Value, error) {
	sum, err := fetch.Sum(c.Str("algorithm"), strings.NewReader(c.Str("value")))
	return value.Str(sum), err
}

func strEncode(c *function.Call) (value.Value, error) {
	if c.Str("encoder") != "base64" {
		return nil, function.BadArgument("argument 'encoder' must be base64")
	}
	return value.Str(base64.StdEncoding.EncodeToString([]byte(c.Str("value")))), nil
}

func shadowHash(c *function.Call) (value.Value, error) {
	scheme, ok := map[string]struct {
		prefix string
		build  func() crypt.Crypter
	}{
		"md5":    {md5_crypt.MagicPrefix, md5_crypt.New},
		"sha256": {sha256_crypt.MagicPrefix, sha256_crypt.New},
		"sha512": {sha512_crypt.MagicPrefix, sha512_crypt.New},
	}[c.Str("algorithm")]
	if !ok {
		return nil, function.BadArgument("argument 'algorithm' must be sha512, sha256 or md5")
	}
	salt, password := c.Str("crypt_salt"), c.Str("password")
	if salt == "" {
		salt = draw(lowercase+uppercase+digits+"./", 16)
	}
	if !c.Has("password") {
		password = rand.Text()
	}
	hashed, err := scheme.build().Generate([]byte(password), []byte(scheme.prefix+salt))
	return value.Str(hashed), err
}

func randInt(c *function.Call) (value.Value, error) {
	start, end := c.Int("start"), c.Int("end")
	span := uint64(end-start) + 1
	if end < start || span == 0 {
		return nil, function.BadArgument("the range from 'start' to 'end' is empty or too wide")
	}
	return value.Int(start) + value.Int(pyrandom.New(c.Value("seed")).Below(span)), nil
}

func seeded(c *function.Call) (value.Value, error) {
	if c.Int("range") <= 0 {
		return nil, function.BadArgument("argument 'range' must be above 0")
	}
	seed := c.Value("hash")
	if !c.Has("hash") {
		seed = value.Str(c.Env.ID)
	}
	return value.Int(pyrandom.New(seed).Below(uint64(c.Int("range")))), nil
}

func sample(c *function.Call) (value.Value, error) {
	items := c.List("value")
	size := len(items)
	if c.Declares("size") {
		size = c.Int("size")
	}
	if size < 0 || size > len(items) {
		return nil, function.BadArgument("argument 'size' must be from 0 to the length of the list")
	}
	return value.NewList(pyrandom.Sample(items, size, c.Value("seed"))...), nil
}
