// Package hashutil computes digests and base64.
package hashutil

import (
	"bytes"
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

const signed = "string:str, shared_secret:str, challenge_hmac:str"

var functions = []function.Function{
	{Name: "hashutil.digest", Params: "instr:str, checksum:str='md5'", ReadOnly: true, OldRun: digest(""), Doc: "Return a digest of a text."},
	{Name: "hashutil.md5_digest", Params: "instr:str", ReadOnly: true, OldRun: digest("md5"), Doc: "Return the MD5 of a text."},
	{Name: "hashutil.sha256_digest", Params: "instr:str", ReadOnly: true, OldRun: digest("sha256"), Doc: "Return the SHA-256 of a text."},
	{Name: "hashutil.sha512_digest", Params: "instr:str", ReadOnly: true, OldRun: digest("sha512"), Doc: "Return the SHA-512 of a text."},
	{Name: "hashutil.digest_file", Params: "infile:str, checksum:str='md5'", ReadOnly: true, OldRun: digestFile, Doc: "Return a digest of a file."},
	{Name: "hashutil.base64_b64encode", Params: "instr:str", ReadOnly: true, OldRun: encode, Doc: "Return a text as base64, on one line."},
	{Name: "hashutil.base64_encodestring", Params: "instr:str", ReadOnly: true, OldRun: encodeLines, Doc: "Return a text as lines of base64."},
	{Name: "hashutil.base64_encodefile", Params: "fname:str", ReadOnly: true, OldRun: encodeFile, Doc: "Return a file as lines of base64."},
	{Name: "hashutil.base64_b64decode", Params: "instr:str", ReadOnly: true, OldRun: decode, Doc: "Decode base64."},
	{Name: "hashutil.base64_decodestring", Params: "instr:str", ReadOnly: true, OldRun: decode, Doc: "Decode lines of base64."},
	{Name: "hashutil.base64_decodefile", Params: "instr:str, outfile:str", OldRun: decodeFile, Doc: "Decode base64 into a file."},
	{Name: "hashutil.hmac_compute", Params: "string:str, shared_secret:str", ReadOnly: true, OldRun: hmacCompute, Doc: "Return the HMAC-SHA256 of a text, in hexadecimal."},
	{Name: "hashutil.hmac_signature", Params: signed, ReadOnly: true, OldRun: hmacSignature, Doc: "Check an HMAC-SHA256 that is given in base64."},
	{Name: "hashutil.github_signature", Params: signed, ReadOnly: true, OldRun: githubSignature, Doc: "Check a signature such as sha1=HEX."},
}

func digest(fixed string) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		hashType := fixed
		if fixed == "" {
			hashType = c.Str("checksum")
		}
		sum, err := fetch.Sum(hashType, strings.NewReader(c.Str("instr")))
		return value.Str(sum), err
	}
}

func digestFile(c *function.Call) (value.Value, error) {
	file, err := fetch.Local(c.Str("infile"))
	if err != nil {
		return nil, err
	}
	sum, err := file.Sum(c.Str("checksum"))
	return value.Str(sum), err
}

func encode(c *function.Call) (value.Value, error) {
	return value.Str(base64.StdEncoding.EncodeToString([]byte(c.Str("instr")))), nil
}

func inLines(data []byte) value.Value {
	const bytesPerLine = 57
	var text []byte
	for line := range slices.Chunk(data, bytesPerLine) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return value.Str(text)
}

func encodeLines(c *function.Call) (value.Value, error) { return inLines([]byte(c.Str("instr"))), nil }

func encodeFile(c *function.Call) (value.Value, error) {
	file, err := fetch.Local(c.Str("fname"))
	if err != nil {
		return nil, err
	}
	data, err := file.Bytes()
	return inLines(data), err
}

func decoded(c *function.Call) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(c.Str("instr")), ""))
	if err != nil {
		return nil, fmt.Errorf("argument 'instr' is not base64: %w", err)
	}
	return data, nil
}

func decode(c *function.Call) (value.Value, error) {
	data, err := decoded(c)
	if !utf8.Valid(data) {
		return value.Bytes(data), err
	}
	return value.Str(data), err
}

func decodeFile(c *function.Call) (value.Value, error) {
	data, err := decoded(c)
	if err != nil {
		return nil, err
	}
	return value.True, fileops.Write{}.To(c.Str("outfile"), bytes.NewReader(data))
}

func sign(c *function.Call, hashType string) ([]byte, error) {
	if _, err := fetch.NewHasher(hashType); err != nil {
		return nil, err
	}
	mac := hmac.New(func() hash.Hash {
		hasher, _ := fetch.NewHasher(hashType)
		return hasher
	}, []byte(c.Str("shared_secret")))
	mac.Write([]byte(c.Str("string")))
	return mac.Sum(nil), nil
}

func hmacCompute(c *function.Call) (value.Value, error) {
	mac, err := sign(c, "sha256")
	return value.Str(hex.EncodeToString(mac)), err
}

func hmacSignature(c *function.Call) (value.Value, error) {
	mac, err := sign(c, "sha256")
	return value.Bool(hmac.Equal(base64.StdEncoding.AppendEncode(nil, mac), []byte(c.Str("challenge_hmac")))), err
}

func githubSignature(c *function.Call) (value.Value, error) {
	hashType, challenge, found := strings.Cut(c.Str("challenge_hmac"), "=")
	if !found {
		return nil, function.BadArgument("argument 'challenge_hmac' must have the form sha1=HEX")
	}
	mac, err := sign(c, hashType)
	return value.Bool(hmac.Equal(hex.AppendEncode(nil, mac), []byte(challenge))), err
}
