package grains

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func resolverWith(dial func() (net.Conn, error)) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return dial() }}
}

func TestEditsReachTheFileUnlessItIsBroken(t *testing.T) {
	store := NewStore(Options{ID: "web1", Dir: t.TempDir(), Configured: texts("tier", "gold")})
	store.resolver = resolverWith(func() (net.Conn, error) { return nil, errors.New("no DNS") })
	env := function.NewEnv(function.Env{Functions: builtin.Functions(), Grains: store})
	call := func(name string, args ...string) error {
		return function.Execute(t.Context(), env, nil, name, value.StrList(args).Items, nil).Err
	}
	if err := errors.Join(os.WriteFile(store.path(), []byte("tier: tin\nroles: [web]\ngone: 1\n"), 0o600),
		call("grains.append", "roles", "db"), call("grains.remove", "roles", "web"), call("grains.set", "app:tls", "v3"), call("grains.delkey", "gone")); err != nil {
		t.Fatal(err)
	}

	if got := read(store.path()); got != "app:\n  tls: v3\nroles:\n- db\ntier: tin" {
		t.Errorf("the file holds %q", got)
	}
	if g := store.All(); g.At("tier") != value.Str("gold") || g.Has("gone") || g.At("server_id") != value.Int(1289026884) {
		t.Errorf("got %s", value.Repr(g))
	}

	const broken = "a: 1\na: 2"
	if err := os.WriteFile(store.path(), []byte(broken), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := call("grains.setval", "b", "c"); err == nil || !strings.Contains(err.Error(), "line 2") || read(store.path()) != broken {
		t.Errorf("a broken file gave %v", err)
	}
}

func TestSilentDNSEndsWithTheContext(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()

	resolver := resolverWith(func() (net.Conn, error) { return net.Dial("udp", silent.LocalAddr().String()) })
	if g := networkGrains(ctx, resolver, "web1.example.test", true); g.At("domain") != value.Str("example.test") || value.Truth(g.At("fqdn_ip4")) {
		t.Errorf("got %s", value.Repr(g))
	}
}

func TestDistro(t *testing.T) {
	for sample, want := range map[string]string{
		`ID=debian;NAME="Debian GNU/Linux";VERSION_ID="12";VERSION_CODENAME=bookworm`:                "Debian|Debian|Debian-12|bookworm",
		`ID=ubuntu;NAME="Ubuntu";VERSION_ID="22.04";VERSION_CODENAME=jammy`:                          "Ubuntu|Debian|Ubuntu-22.04|jammy",
		`ID=rocky;ID_LIKE="rhel fedora";NAME="Rocky Linux";VERSION_ID=9.3;VERSION="9.3 (Blue Onyx)"`: "Rocky|RedHat|Rocky Linux-9|Blue Onyx",
		`ID=rhel;NAME="Red Hat Enterprise Linux";VERSION_ID=9.2;VERSION="9.2 (Plow)"`:                "RedHat|RedHat|Red Hat Enterprise Linux-9|Plow",
		`ID=amzn;NAME="Amazon Linux";VERSION_ID=2;PRETTY_NAME="Amazon Linux 2"`:                      "Amazon|RedHat|Amazon Linux-2|Amazon Linux 2",
		`ID=opensuse-leap;ID_LIKE=suse;NAME="openSUSE Leap";VERSION_ID=15.5;PRETTY_NAME=Leap`:        "SUSE|Suse|Leap-15|Leap",
		`ID=alpine;NAME="Alpine Linux";VERSION_ID=3.19.1;PRETTY_NAME="Alpine Linux v3.19"`:           "Alpine|Alpine|Alpine Linux-3|Alpine Linux v3.19",
		`ID=fedora;NAME="Fedora Linux";VERSION_ID=39;VERSION_CODENAME="";PRETTY_NAME="Fedora 39"`:    "Fedora|RedHat|Fedora Linux-39|",
		`ID=arch;NAME="Arch Linux";PRETTY_NAME="Arch Linux"`:                                         "Arch|Arch|None|Arch Linux",
	} {
		g := distroGrains(strings.ReplaceAll(sample, ";", "\n"), "", "")
		var got []string
		for _, name := range []string{"os", "os_family", "osfinger", "oscodename"} {
			got = append(got, value.Text(g.At(name)))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s gave %q, want %s", sample, got, want)
		}
	}
}
