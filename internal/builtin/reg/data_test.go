package reg

import (
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func TestData(t *testing.T) {
	for _, c := range []struct {
		kind      string
		given     value.Value
		raw, back string
	}{
		{"REG_SZ", value.Str("é"), "\xe9\x00\x00\x00", "é"},
		{"REG_SZ", value.None, "\x00\x00", ""},
		{"REG_MULTI_SZ", value.StrList([]string{"a", "b"}), "a\x00\x00\x00b\x00\x00\x00\x00\x00", "['a', 'b']"},
		{"REG_MULTI_SZ", value.NewList(), "\x00\x00", "[]"},
		{"REG_DWORD", value.Int(-1), "\xff\xff\xff\xff", "4294967295"},
		{"REG_DWORD", value.True, "\x01\x00\x00\x00", "1"},
		{"REG_QWORD", value.Str("0x10"), "\x10\x00\x00\x00\x00\x00\x00\x00", "16"},
	} {
		data, err := NewData(c.kind, c.given)
		if err != nil || string(data.raw) != c.raw || value.Text(data.Value()) != c.back {
			t.Errorf("%s %v: got %q, read as %v; %v", c.kind, c.given, data.raw, data.Value(), err)
		}
	}

	for kind, bad := range map[string]value.Value{"REG_DWORD": value.Int(1 << 32), "REG_QWORD": value.None, "REG_SZ": value.NewList(), "REG_WORD": value.Int(1), "": value.Int(1)} {
		if _, err := NewData(kind, bad); err == nil {
			t.Errorf("%q took %v", kind, bad)
		}
	}
}
