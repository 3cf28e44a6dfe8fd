package descrypt

import "testing"

// The hashes are libxcrypt's.
func TestHash(t *testing.T) {
	for password, want := range map[string]string{
		"sesame":            "abnqrLigH.z/s",
		"a":                 "./xT2u5QYaHcU",
		"longer than eight": "zZb64kacvY9KA",
		"pässwort":          "9x9XJjjgV1Auw",
		"":                  "Q75bmwEkro8Sw",
	} {
		if got := Hash(password, want); got != want || !IsHash(want) {
			t.Errorf("%q: got %s, want %s", password, got, want)
		}
	}

	if IsHash("ab$defghijklm") || IsHash("abc") {
		t.Error("IsHash takes what is no hash")
	}
}
