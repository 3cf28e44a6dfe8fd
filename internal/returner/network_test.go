//go:build unix

package returner

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// secureServer starts an HTTPS server, and leaves its certificate in $D/ca.pem.
func (r *rig) secureServer(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewTLSServer(handler)
	r.t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(filepath.Join(r.dir, "ca.pem"), certificate, 0o600); err != nil {
		r.t.Fatal(err)
	}
	return server
}

func TestWebhook(t *testing.T) {
	r := newRig(t, "webhook: {ca_bundle: $D/ca.pem, headers: {Authorization: Bearer hunter2}}")
	posts := make(chan string, 8)
	server := r.secureServer(func(w http.ResponseWriter, request *http.Request) {
		body := must(io.ReadAll(request.Body))
		switch request.URL.Path {
		case "/hunter2/broken":
			w.WriteHeader(http.StatusBadGateway)
		case "/moved":
			http.Redirect(w, request, "/hook", http.StatusTemporaryRedirect)
		case "/silent":
			<-request.Context().Done()
		default:
			posts <- fmt.Sprintln(request.Method, request.Header.Get("Content-Type"), request.Header.Get("Authorization"), string(body))
		}
	})

	r.expect("webhook", "url: "+server.URL+"/hook", "{a: [1]}", "")
	post := <-posts
	mustHave(t, post, "POST application/json Bearer hunter2 {", `"return": {"a": [1]}`, `"fun": "state.apply"`)
	if strings.Contains(post, "ret_kwargs") {
		t.Errorf("the hook's own options were posted: %s", post)
	}

	r.expect("webhook", "url: "+server.URL+"/hunter2/broken", "1", "HTTP 502")
	r.expect("webhook", "url: "+server.URL+"/moved", "1", "HTTP 307")
	r.expect("webhook", "", "1", "webhook.url must be set")
	r.Env.Settings = config.SettingsOf(value.NewDict())
	r.expect("webhook", "url: "+server.URL+"/hunter2", "1", "certificate")
	r.Timeout = 50 * time.Millisecond
	r.expect("webhook", "{ca_bundle: $D/ca.pem, url: '"+server.URL+"/silent'}", "1", "within returner_timeout")
	if len(posts) > 0 {
		t.Errorf("also posted: %s", <-posts)
	}
}

func TestSyslog(t *testing.T) {
	r := newRig(t, "syslog.address: $D/log")
	local, udp := must(net.ListenPacket("unixgram", r.dir+"/log")), must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer local.Close()
	defer udp.Close()
	receive := func(conn net.PacketConn, pattern string) {
		t.Helper()
		_ = conn.SetDeadline(time.Now().Add(patience))
		line := make([]byte, 4096)
		n, _, err := conn.ReadFrom(line)
		if !regexp.MustCompile(pattern).Match(line[:n]) {
			t.Errorf("got %q (%v), want %s", line[:n], err, pattern)
		}
	}
	const stamp = `\w{3} [ \d]\d \d\d:\d\d:\d\d `
	r.expect("syslog", "", `"two\nlines"`, "")
	receive(local, `^<14>`+stamp+`salt-minion: \{.*"return": "two\\nlines".*\}\n$`)
	r.expect("syslog", "{level: LOG_ERR, facility: LOG_LOCAL3, tag: jobs, options: [LOG_PID], address: 'udp://"+udp.LocalAddr().String()+"'}", "1", "")
	receive(udp, fmt.Sprintf(`^<155>%sweb1 jobs\[%d\]: \{`, stamp, os.Getpid()))

	tcp := must(net.Listen("tcp", "127.0.0.1:0"))
	defer tcp.Close()
	r.expect("syslog", "address: tcp://"+tcp.Addr().String(), "streamed", "")
	conn := must(tcp.Accept())
	defer conn.Close()
	mustHave(t, string(must(io.ReadAll(conn))), `"return": "streamed"`)

	r.expect("syslog", "level: LOUD", "1", `syslog.level has "LOUD"`)
	r.expect("syslog", "options: [LOG_NOPE]", "1", `syslog.options has "LOG_NOPE"`)
	r.expect("syslog", "tag: "+strings.Repeat("x", 33), "1", "at most 32")
	r.expect("syslog", "address: $D/nobody", "1", "no syslog daemon")
}

func (r *rig) events(texts ...string) (events []*value.Dict) {
	for _, text := range texts {
		events = append(events, r.dict(text))
	}
	return events
}

func TestAWebhookTakesEventsUpToTheFirstThatItRefuses(t *testing.T) {
	posts := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := string(must(io.ReadAll(request.Body)))
		posts <- body
		if strings.Contains(body, "refused") {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()
	r := newRig(t, "webhook.url: "+server.URL)

	first := "{tag: first, data: {a: 1}}"
	taken, err := r.SendEvents(t.Context(), "webhook", r.events(first, "{tag: refused}", "{tag: last}"))
	if taken != 1 || err == nil || len(posts) != 2 {
		t.Fatalf("of %d posts, %d are taken: %v", len(posts), taken, err)
	}
	mustHave(t, err.Error(), "HTTP 502")
	mustHave(t, <-posts, `"tag": "first"`, `"data": {"a": 1}`)
}

func TestAnEventTooLargeForSyslogHoldsUpNoOther(t *testing.T) {
	udp := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer udp.Close()
	r := newRig(t, "syslog.address: udp://"+udp.LocalAddr().String())

	events := r.events("{tag: large, data: "+strings.Repeat("x", 70_000)+"}", "{tag: small, data: {a: 1}}")
	if taken, err := r.SendEvents(t.Context(), "syslog", events); taken != 2 || err != nil {
		t.Fatalf("%d are taken: %v", taken, err)
	}
	for _, want := range []string{`{"tag": "large", "data": "[left out: `, `{"tag": "small", "data": {"a": 1}}`} {
		_ = udp.SetDeadline(time.Now().Add(patience))
		line := make([]byte, 4096)
		n, _, _ := udp.ReadFrom(line)
		mustHave(t, string(line[:n]), want)
	}
}

// mailbox is a session of the test's SMTP server.
type mailbox struct {
	envelope []string
	letters  chan<- received
}

type received struct{ envelope, data string }

func (*mailbox) Reset()                   {}
func (*mailbox) Logout() error            { return nil }
func (*mailbox) AuthMechanisms() []string { return []string{sasl.Plain} }

func (m *mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		m.envelope = append(m.envelope, "user:"+user)
		if password != "hunter2" {
			return errors.New("wrong password")
		}
		return nil
	}), nil
}

func (m *mailbox) Mail(from string, _ *smtp.MailOptions) error {
	m.envelope = append(m.envelope, from)
	return nil
}

func (m *mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody@") {
		return errors.New("no such user")
	}
	m.envelope = append(m.envelope, to)
	return nil
}

func (m *mailbox) Data(data io.Reader) error {
	m.letters <- received{strings.Join(m.envelope, " "), string(must(io.ReadAll(data)))}
	return nil
}

func TestHighstateReportByMail(t *testing.T) {
	listener, letters := must(net.Listen("tcp", "127.0.0.1:0")), make(chan received, 8)
	r := newRig(t, `
highstate:
  report_delivery: smtp
  report_format: html
  smtp_server: `+listener.Addr().String()+`
  smtp_sender: Brine <brine@example.com>
  smtp_recipients: a@example.com, root
  smtp_failure_subject: "{id} failed on {host}{nosuch}"
  smtp_ca_bundle: $D/ca.pem`)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailbox{letters: letters}, nil }))
	server.TLSConfig = r.secureServer(nil).TLS.Clone()
	server.TLSConfig.NextProtos = nil
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	receive := func(envelope, subject, format string) string {
		t.Helper()
		if len(letters) != 1 {
			t.Fatalf("%d letters came", len(letters))
		}

		letter := <-letters
		message := must(mail.ReadMessage(strings.NewReader(letter.data)))
		got := must(new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject")))
		if letter.envelope != envelope || got != subject || message.Header.Get("Bcc") != "" {
			t.Errorf("got %q with the headers %q", letter.envelope, message.Header)
		}

		mustHave(t, message.Header.Get("Content-Type"), "text/"+format)
		return string(must(io.ReadAll(quotedprintable.NewReader(message.Body))))
	}

	r.expect("highstate", "", failedRun, "")
	body := receive("brine@example.com a@example.com root@localhost", "web1 failed on wéb\r\nBcc: x@example.com", "html")
	mustHave(t, body, "color:red", "&lt;id&gt;", "&lt;b&gt;no luck")

	r.expect("highstate", "{smtp_tls: true, smtp_username: me, smtp_password: hunter2, report_format: json}", changedRun, "")
	mustHave(t, receive("user:me brine@example.com a@example.com root@localhost", "Installation success", "json"), `{"changed": 1,`)

	r.expect("highstate", "smtp_recipients: [nobody@example.com, b@example.com]", changedRun, "nobody@example.com was refused")
	receive("brine@example.com b@example.com", "Installation success", "html")

	r.expect("highstate", "{smtp_tls: true, smtp_username: me, smtp_password: hunter22}", changedRun, "log in")
	r.expect("highstate", "smtp_recipients: 'a b c'", changedRun, "smtp_recipients must be")
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	r.Timeout = 50 * time.Millisecond
	r.expect("highstate", "smtp_server: "+silent.Addr().String(), changedRun, "within returner_timeout")
	if len(letters) > 0 {
		t.Errorf("also sent: %v", <-letters)
	}
}

func TestReportFollowsNoLink(t *testing.T) {
	r := newRig(t, "highstate.file_output: $D/link")
	if err := os.Symlink("target", r.dir+"/link"); err != nil {
		t.Fatal(err)
	}
	r.expect("highstate", "", changedRun, "not a regular file")
	if r.read("target") != "" {
		t.Error("the link was followed")
	}
}

func TestGreetingIsNeverLocalhost(t *testing.T) {
	for _, test := range []struct{ fqdn, local, want string }{
		{"web1.example.com", "127.0.0.1", "web1.example.com"},
		{"web1", "127.0.0.1", "[127.0.0.1]"},
		{"localhost.localdomain", "::1", "[IPv6:::1]"},
	} {
		grains := value.NewDict().Set("fqdn", value.Str(test.fqdn))
		if got := greeting(grains, &net.TCPAddr{IP: net.ParseIP(test.local)}); got != test.want {
			t.Errorf("%+v gave %s", test, got)
		}
	}
}
