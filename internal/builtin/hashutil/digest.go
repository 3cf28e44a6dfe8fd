package hashutil

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/hashes"
	"github.com/brinemesh/brine/internal/lang/value"
)

type textArgs struct {
	Text string `arg:"instr" doc:"the text"`
}

type checksumArgs struct {
	Checksum string `arg:"checksum=md5" doc:"the kind of digest, such as sha256"`
}

type digestArgs struct {
	textArgs
	checksumArgs
}

func digest(_ *function.Call, args digestArgs) (value.Value, error) {
	sum, err := hashes.Sum(args.Checksum, strings.NewReader(args.Text))
	return value.Str(sum), err
}

func digestWith(hashType string) function.Handler {
	return function.With(func(c *function.Call, args textArgs) (value.Value, error) {
		return digest(c, digestArgs{args, checksumArgs{hashType}})
	})
}

type digestFileArgs struct {
	Path string `arg:"infile" doc:"the file's absolute path"`
	checksumArgs
}

func digestFile(_ *function.Call, args digestFileArgs) (value.Value, error) {
	file, err := fetch.Local(args.Path)
	if err != nil {
		return nil, err
	}
	sum, err := file.Sum(args.Checksum)
	return value.Str(sum), err
}

type signArgs struct {
	Text   string `arg:"string" doc:"the text that is signed"`
	Secret string `arg:"shared_secret" doc:"the key"`
}

func (a signArgs) sign(hashType string) ([]byte, error) {
	start, err := hashes.Lookup(hashType)
	if err != nil {
		return nil, err
	}

	mac := hmac.New(start, []byte(a.Secret))
	mac.Write([]byte(a.Text))
	return mac.Sum(nil), nil
}

func hmacCompute(_ *function.Call, args signArgs) (value.Value, error) {
	mac, err := args.sign("sha256")
	return value.Str(hex.EncodeToString(mac)), err
}

type verifyArgs struct {
	signArgs
	Challenge string `arg:"challenge_hmac" doc:"the signature to check"`
}

func hmacSignature(_ *function.Call, args verifyArgs) (value.Value, error) {
	mac, err := args.sign("sha256")
	return value.Bool(hmac.Equal(base64.StdEncoding.AppendEncode(nil, mac), []byte(args.Challenge))), err
}

func githubSignature(_ *function.Call, args verifyArgs) (value.Value, error) {
	hashType, challenge, found := strings.Cut(args.Challenge, "=")
	if !found {
		return nil, function.BadArgument("argument 'challenge_hmac' must have the form sha1=HEX")
	}

	mac, err := args.sign(hashType)
	return value.Bool(hmac.Equal(hex.AppendEncode(nil, mac), []byte(challenge))), err
}
