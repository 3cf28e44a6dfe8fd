package hashes

import (
	"strings"
	"testing"
)

func TestEachDigestIsKnownByItsNameAndItsLength(t *testing.T) {
	// The first digits of the published digests of "abc".
	for name, want := range map[string]string{
		"md5": "90015098", "sha1": "a9993e36", "sha224": "23097d22",
		"sha256": "ba7816bf", "sha384": "cb00753f", "sha512": "ddaf35a1",
	} {
		sum, err := Sum(name, strings.NewReader("abc"))
		if err != nil || !strings.HasPrefix(sum, want) || NameByDigits(len(sum)) != name {
			t.Errorf("%s gives %q, %v, whose length is that of %q", name, sum, err, NameByDigits(len(sum)))
		}
	}
}

func TestAnUnknownNameIsAnError(t *testing.T) {
	const want = "the hash type 'crc32' is not one of md5, sha1, sha224, sha256, sha384 and sha512"
	if _, err := Lookup("crc32"); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
