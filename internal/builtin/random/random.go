package random

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"math/big"
	"strings"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/hashes"
	"github.com/brinemesh/brine/internal/lang/pyrandom"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	maxLength = 1 << 20

	lowercase   = "abcdefghijklmnopqrstuvwxyz"
	uppercase   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits      = "0123456789"
	punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	whitespace  = " \t\n\r\v\f"
)

func draw(alphabet string, length int) string {
	letters, drawn := []rune(alphabet), make([]rune, length)
	for i := range drawn {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(letters)))) // that reader never fails
		drawn[i] = letters[n.Int64()]
	}
	return string(drawn)
}

type getStrArgs struct {
	Length      int    `arg:"length=20" doc:"how many characters to draw"`
	Chars       string `arg:"chars=None" doc:"the characters to draw from, in place of the classes below"`
	Lowercase   bool   `arg:"lowercase=True" doc:"draw from a to z"`
	Uppercase   bool   `arg:"uppercase=True" doc:"draw from A to Z"`
	Digits      bool   `arg:"digits=True" doc:"draw from 0 to 9"`
	Punctuation bool   `arg:"punctuation=True" doc:"draw from ASCII's punctuation"`
	Whitespace  bool   `arg:"whitespace=False" doc:"draw from ASCII's white space"`
	Printable   bool   `arg:"printable=False" doc:"draw from all five classes, whatever else is given"`
}

func (a getStrArgs) alphabet() string {
	if a.Chars != "" && !a.Printable {
		return a.Chars
	}

	classes := map[string]bool{
		lowercase: a.Lowercase, uppercase: a.Uppercase, digits: a.Digits,
		punctuation: a.Punctuation, whitespace: a.Whitespace,
	}
	var alphabet strings.Builder
	for letters, wanted := range classes {
		if wanted || a.Printable {
			alphabet.WriteString(letters)
		}
	}
	return alphabet.String()
}

func getStr(_ *function.Call, args getStrArgs) (value.Value, error) {
	alphabet := args.alphabet()
	if alphabet == "" || args.Length < 0 || args.Length > maxLength {
		return nil, function.BadArgument("it needs some characters to choose from, and a length from 0 to %d", maxLength)
	}
	return value.Str(draw(alphabet, args.Length)), nil
}

type digestArgs struct {
	Text      string `arg:"value" doc:"the text"`
	Algorithm string `arg:"algorithm=sha512" doc:"the kind of digest, such as sha256"`
}

func digest(_ *function.Call, args digestArgs) (value.Value, error) {
	sum, err := hashes.Sum(args.Algorithm, strings.NewReader(args.Text))
	return value.Str(sum), err
}

type encodeArgs struct {
	Text    string `arg:"value" doc:"the text"`
	Encoder string `arg:"encoder=base64" doc:"the encoding, of which base64 is the only one"`
}

func strEncode(_ *function.Call, args encodeArgs) (value.Value, error) {
	if args.Encoder != "base64" {
		return nil, function.BadArgument("argument 'encoder' must be base64")
	}
	return value.Str(base64.StdEncoding.EncodeToString([]byte(args.Text))), nil
}

type shadowHashArgs struct {
	Salt      string               `arg:"crypt_salt=None" doc:"the salt; by default a random one"`
	Password  function.Opt[string] `arg:"password=None" doc:"the password; by default a random one"`
	Algorithm string               `arg:"algorithm=sha512" doc:"sha512, sha256 or md5"`
}

func shadowHash(_ *function.Call, args shadowHashArgs) (value.Value, error) {
	scheme, ok := map[string]struct {
		prefix string
		build  func() crypt.Crypter
	}{
		"md5":    {md5_crypt.MagicPrefix, md5_crypt.New},
		"sha256": {sha256_crypt.MagicPrefix, sha256_crypt.New},
		"sha512": {sha512_crypt.MagicPrefix, sha512_crypt.New},
	}[args.Algorithm]
	if !ok {
		return nil, function.BadArgument("argument 'algorithm' must be sha512, sha256 or md5")
	}

	salt := cmp.Or(args.Salt, draw(lowercase+uppercase+digits+"./", 16))
	password := args.Password.Or(rand.Text())
	hashed, err := scheme.build().Generate([]byte(password), []byte(scheme.prefix+salt))
	return value.Str(hashed), err
}

type seedArgs struct {
	Seed value.Value `arg:"seed=None" doc:"a number or text, which always gives the same result"`
}

type randIntArgs struct {
	Start int `arg:"start=1" doc:"the lowest number"`
	End   int `arg:"end=10" doc:"the highest number"`
	seedArgs
}

func randInt(_ *function.Call, args randIntArgs) (value.Value, error) {
	span := uint64(args.End-args.Start) + 1
	if args.End < args.Start || span == 0 {
		return nil, function.BadArgument("the range from 'start' to 'end' is empty or too wide")
	}
	return value.Int(args.Start) + value.Int(pyrandom.New(args.Seed).Below(span)), nil
}

type seededArgs struct {
	Range int         `arg:"range=10" doc:"how many numbers there are to choose from, starting at 0"`
	Hash  value.Value `arg:"hash=None" doc:"the seed; by default the agent's id"`
}

func seeded(c *function.Call, args seededArgs) (value.Value, error) {
	if args.Range <= 0 {
		return nil, function.BadArgument("argument 'range' must be above 0")
	}

	seed := args.Hash
	if value.IsNone(seed) {
		seed = value.Str(c.Env.ID)
	}
	return value.Int(pyrandom.New(seed).Below(uint64(args.Range))), nil
}

type sampleArgs struct {
	Items []value.Value `arg:"value" doc:"the list"`
	Size  int           `arg:"size" doc:"how many items to take"`
	seedArgs
}

func sample(_ *function.Call, args sampleArgs) (value.Value, error) {
	if args.Size < 0 || args.Size > len(args.Items) {
		return nil, function.BadArgument("argument 'size' must be from 0 to the length of the list")
	}
	return value.NewList(pyrandom.Sample(args.Items, args.Size, args.Seed)...), nil
}

type shuffleArgs struct {
	Items []value.Value `arg:"value" doc:"the list"`
	seedArgs
}

func shuffle(c *function.Call, args shuffleArgs) (value.Value, error) {
	return sample(c, sampleArgs{args.Items, len(args.Items), args.seedArgs})
}
