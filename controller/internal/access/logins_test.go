//go:build unix

package access

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
)

// Apache's htpasswd made these of "sesame".
const storedHashes = `bcrypt:$2y$04$nDWNlEScaTtyIuXBWDKfeuuB2VL2lLsPeB.CNhHqpOfTi2smNVtZK
apr1:$apr1$Rk/Uezs1$1XNkd8HmmzXuDCqC0JNbu0
sha1:{SHA}CEo1Ae3vaEXy8eQZjsOiuBz1xrw=
des:adVqX6ijkKOZY
sha256:$5$VNnL4dMxmbKeeAo4$iiFjNWkzi1Tvc1Wyj.fBGa4N.Vy96ETjCpjgk/yY674
sha512:$6$5nvWU57qQ5lWPQzw$Ca0y.F6vBY7MTqwtiAra1TOFUx8XfQANl2GrEK9/Yxn/oc8dyq.UpyuqkOHn2JvHPHJqribF2ym4zDi2VPJv1.
`

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// attempt returns the groups of a login, "wrong", or the error.
func attempt(t *testing.T, dir, master, user, password string) string {
	t.Helper()
	write(t, dir, "master", master)
	settings, err := config.LoadController(config.Source{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}

	checkers, err := newCheckers(settings, zerolog.Nop())
	var groups []string
	for _, check := range checkers {
		groups, err = check(t.Context(), user, password)
	}

	if errors.Is(err, errWrongPassword) {
		return "wrong"
	} else if err != nil {
		return err.Error()
	}
	return fmt.Sprint(groups)
}

func TestFileLogin(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct{ options, text, users string }{
		{"^filetype: htpasswd", storedHashes, "bcrypt apr1 sha1 des sha256 sha512"},
		{"^filetype: htdigest, ^realm: r", "ann:other:0\nann:r:686f90ad61dda1963216704e72b26916", "ann"},
		{"^filetype: text", "\ufeffann:sesame\r\n\r\nbob:sesame", "ann bob"},
		{
			"^hashtype: md5, ^field_separator: '|', ^username_field: 2, ^password_field: 1",
			"c8dae1c50e092f3d877192fc555b1dcf|ann", "ann",
		},
	} {
		write(t, dir, "users", c.text)
		master := "external_auth: {file: {^filename: users, " + c.options + "}}"
		for user := range strings.FieldsSeq(c.users) {
			got := attempt(t, dir, master, user, "sesame") + attempt(t, dir, master, user, "sesamE") + attempt(t, dir,
				master, "eve", "sesame")
			if got != "[]wrongwrong" {
				t.Errorf("%s, %s: %s", c.options, user, got)
			}
		}
	}

	write(t, dir, "users", "ann:$unknown$canary")
	if got := attempt(t, dir, "external_auth: {file: {^filename: users, ^filetype: htpasswd}}", "ann",
		"$unknown$canary"); !strings.Contains(got, "is not hashed") || strings.Contains(got, "canary") {
		t.Errorf("an unknown hash: %s", got)
	}
}

// findSlapd returns the folder that slapd is under. .ci/run only downloads it, so that it never becomes a service.
func findSlapd(t *testing.T) (root string) {
	packages, _ := filepath.Glob("/var/cache/brine-ci/slapd/*.deb")
	if len(packages) > 0 {
		root = t.TempDir()
		libraries, _ := filepath.Glob("/usr/lib/*-linux-gnu")
		t.Setenv("LD_LIBRARY_PATH", root+strings.Join(libraries, ":"+root))
	}

	for _, path := range packages {
		if out, err := exec.Command("dpkg-deb", "-x", path, root).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}

	if _, err := os.Stat(root + "/usr/sbin/slapd"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return root
}

// startDirectory runs slapd on loopback, and returns its plain and its TLS address.
func startDirectory(t *testing.T, dir string) (addresses [2]string) {
	root := findSlapd(t)
	slapd := root + "/usr/sbin/slapd"
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	write(t, dir, "crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	write(t, dir, "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	write(t, dir, "slapd.conf",
		fmt.Sprintf("include %[2]s/core.schema\ninclude %[2]s/cosine.schema\ninclude %[2]s/nis.schema\n"+
			"TLSCertificateFile %[1]s/crt\nTLSCertificateKeyFile %[1]s/key\ndatabase ldif\nsuffix o=t\ndirectory %[1]s\n",
			dir, root+"/etc/ldap/schema"))
	entries := []string{
		"dn: o=t\nobjectClass: organization\no: t", "dn: ou=Groups,o=t\nobjectClass: organizationalUnit\nou: Groups",
		"dn: cn=ops,ou=Groups,o=t\nobjectClass: posixGroup\ncn: ops\ngidNumber: 1\nmemberUid: ann",
		"dn: cn=dev,ou=Groups,o=t\nobjectClass: groupOfNames\ncn: dev\nmember: cn=ann,o=t",
	}

	for _, name := range []string{"ann", "a,b", "reader"} {
		entries = append(entries,
			fmt.Sprintf("dn: cn=%s,o=t\nobjectClass: person\ncn: %s\nsn: x\nuserPassword: sesame",
				strings.ReplaceAll(name, ",", `\,`), name))
	}

	load := exec.Command(slapd, "-T", "add", "-f", dir+"/slapd.conf")
	load.Stdin = strings.NewReader(strings.Join(entries, "\n\n") + "\n")
	if out, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	probes := []*httptest.Server{httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)}
	for i, probe := range probes {
		addresses[i] = probe.Listener.Addr().String()
		probe.Close()
	}

	server := exec.CommandContext(t.Context(), slapd, "-d", "0", "-f", dir+"/slapd.conf", "-h",
		"ldap://"+addresses[0]+" ldaps://"+addresses[1])
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}

	t.Cleanup(func() { _ = server.Wait() })
	for giveUp := time.Now().Add(90 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addresses[1]); err == nil {
			conn.Close()
			return addresses
		} else if time.Now().After(giveUp) {
			t.Fatal(err)
		}
	}
}

func TestLDAPLogin(t *testing.T) {
	dir := t.TempDir()
	addresses := startDirectory(t, dir)
	plain, secure := "uri: ldap://"+addresses[0], "uri: ldaps://"+addresses[1]
	const direct, search = ";binddn: cn={{ username }},o=t", ";binddn: cn=reader,o=t;filter: cn={{ username }};bindpw: "
	for _, c := range []struct{ settings, user, password, want string }{
		{plain + direct, "ann", "sesame", "[ops]"},
		{plain + direct, "ann", "guess", "wrong"},
		{plain + direct, "ann ", "sesame", "wrong"},
		{plain + direct, "\uff41nn", "sesame", "wrong"},
		{plain + direct, "a,b", "sesame", "[]"},
		{plain + search + "sesame", "ann", "sesame", "[ops]"},
		{plain + search + "sesame", "ann", "guess", "wrong"},
		{plain + search + "sesame", "an*", "sesame", "wrong"},
		{plain + search + "canary", "ann", "sesame", "bind as auth.ldap.binddn"},
		{plain + ";anonymous: true;filter: cn={{ username }}", "ann", "sesame", "[ops]"},
		{
			plain + direct + ";activedirectory: true;accountattributename: cn;groupclass: groupOfNames", "ann",
			"sesame", "[dev]",
		},
		{
			plain + direct + ";freeipa: true;accountattributename: member;group_filter: objectClass=groupOfNames",
			"ann", "sesame", "[dev]",
		},
		{plain + direct + ";starttls: true;ca_file: crt", "ann", "sesame", "[ops]"},
		{plain + direct + ";starttls: true", "ann", "sesame", "certificate"},
		{secure + direct + ";ca_file: crt", "ann", "sesame", "[ops]"},
		{secure + direct, "ann", "sesame", "certificate"},
		{plain + ";binddn: cn=ann,o=t", "eve", "sesame", "must hold {{ username }}"},
		{plain + direct + ";anonymous: true;auth_by_group_membership_only: true", "ann", "guess", "no password"},
	} {
		master := "external_auth: {ldap: {}}" + strings.ReplaceAll(";timeout: 90;basedn: o=t;"+c.settings, ";",
			"\nauth.ldap.")
		if got := attempt(t, dir, master, c.user, c.password); !strings.Contains(got, c.want) ||
			strings.Contains(got, "canary") {
			t.Errorf("%s, as %q: got %s, want %s", c.settings, c.user, got, c.want)
		}
	}
}
