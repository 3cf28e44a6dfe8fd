package cmd

import "testing"

func TestOutputEncodings(t *testing.T) {
	for name, raw := range map[string]string{"cp1252": "\xe9", "latin-1": "\xe9", "cp850": "\x82", "utf_16": "\xff\xfe\xe9\x00", "UTF-8": "é"} {
		codec, err := codecNamed(name)
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := codec.NewDecoder().String(raw); text != "é" {
			t.Errorf("%s gives %q", name, text)
		}
	}
	if _, err := codecNamed("rot13"); err == nil {
		t.Error("an unknown encoding was taken")
	}
}
