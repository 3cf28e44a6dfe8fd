package fetch

import (
	"strings"
	"testing"
)

func TestHashListFindsTheRightLine(t *testing.T) {
	// @N stands for a digest made of that digit.
	const folders = "@1  arm/app.tgz\n@2 *./x86/app.tgz\n@3  app.tgz\n"
	for _, test := range []struct {
		list   string
		wanted Wanted
		want   string
	}{
		{folders, Wanted{Source: "https://host/v1/x86/app.tgz?token=a/b"}, "2"},
		{folders, Wanted{Source: "https://host/v1/app.tgz"}, "3"},
		{folders, Wanted{Source: "salt://x86/app.tgz", Destination: "/opt/arm/app.tgz"}, "2"},
		{folders, Wanted{Destination: "/opt/x86/app.tgz"}, "2"},
		{folders, Wanted{Name: "app.tgz", Source: "https://host/arm/app.tgz"}, "3"},
		{folders, Wanted{Name: "x86/app.tgz"}, "2"},
		{folders, Wanted{Source: "https://host/myapp.tgz"}, ""},
		{"@1  a.tgz\r\n@2  app 1+b.tgz\r\n", Wanted{Source: "https://host/app%201%2Bb.tgz"}, "2"},
		{"@1  a.tgz\n@2  b%20c.tgz\n", Wanted{Source: "https://host/b%20c.tgz"}, "2"},
		{"@1  my app.tgz\n@2  app.tgz\n", Wanted{Source: "/srv/app.tgz"}, "2"},
		{"MD5 (a) = @1\nMD5 (b (2)) = @2\n", Wanted{Source: "/b (2)"}, "2"},
		{"MD5(a)= @1\nMD5(b)= @2\n", Wanted{Source: "/b"}, "2"},
		{"a @1\nb @2\n", Wanted{Source: "/b"}, "2"},
		{"a 10 @1\nb 20 @2\n", Wanted{Source: "/b"}, "2"},
		{" @1 10 a\n @2 20 b\n", Wanted{Source: "/b"}, "2"},
		{"@1  source\n@2  destination\n", Wanted{Source: "/source", Destination: "/destination"}, "2"},
	} {
		list := test.list
		for _, digit := range []string{"1", "2", "3"} {
			list = strings.ReplaceAll(list, "@"+digit, strings.Repeat(digit, 32))
		}

		if got := ParseHashList(list, "").Find(test.wanted); got.Sum != strings.Repeat(test.want, 32) {
			t.Errorf("%+v in %q gave %q, want line %q", test.wanted, test.list, got.Sum, test.want)
		}
	}
}
