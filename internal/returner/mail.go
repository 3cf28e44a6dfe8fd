package returner

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/smtp"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
)

type email struct {
	from                  *mail.Address
	to                    []*mail.Address
	subject, format, body string
}

func (l email) encode() []byte {
	to := make([]string, len(l.to))
	for i, address := range l.to {
		to[i] = address.String()
	}

	domain := l.from.Address[strings.LastIndex(l.from.Address, "@")+1:]
	var out bytes.Buffer
	header := func(name, text string) { fmt.Fprintf(&out, "%s: %s\r\n", name, text) }
	header("From", l.from.String())
	header("To", strings.Join(to, ",\r\n "))
	header("Subject", mime.QEncoding.Encode("utf-8", l.subject))
	header("Date", time.Now().Format(time.RFC1123Z))
	header("Message-ID", "<"+rand.Text()+"@"+domain+">")
	header("MIME-Version", "1.0")
	header("Content-Type", "text/"+l.format+"; charset=utf-8")
	header("Content-Transfer-Encoding", "quoted-printable")
	out.WriteString("\r\n")

	body := quotedprintable.NewWriter(&out)
	_, _ = body.Write([]byte(l.body)) // a buffer takes everything
	_ = body.Close()
	return out.Bytes()
}

// parseAddresses takes a bare name, such as root, as a user of localhost.
func parseAddresses(o options, key string) ([]*mail.Address, error) {
	texts := o.list(key)
	for i, text := range texts {
		if !strings.ContainsAny(text, `@" `) {
			texts[i] += "@localhost"
		}
	}

	addresses, err := mail.ParseAddressList(strings.Join(texts, ", "))
	if err != nil {
		return nil, fmt.Errorf("%s must be set to e-mail addresses: %w", key, err)
	}
	return addresses, nil
}

func sendMail(c *function.Call, o options, l email) error {
	from, err := parseAddresses(o, "smtp_sender")
	if err != nil {
		return err
	}
	l.to, err = parseAddresses(o, "smtp_recipients")
	if err != nil {
		return err
	}
	if len(from) != 1 || len(l.to) == 0 || o.text("smtp_server", "") == "" {
		return errors.New("e-mail needs smtp_server, one smtp_sender and at least one of smtp_recipients")
	}

	l.from = from[0]
	server := withPort(o.text("smtp_server", ""), o.text("smtp_port", "25"))
	if err := sendThrough(c, o, server, l); err != nil {
		return fmt.Errorf("mail through %s: %w", server, err)
	}
	return nil
}

// greeting returns the name that this machine gives a relay. Many refuse one that is not fully qualified,
// so without such a name it is the machine's address, as RFC 5321 allows.
func greeting(grains *value.Dict, local net.Addr) string {
	fqdn, _ := grains.At("fqdn").(value.Str)
	if host, domain, _ := strings.Cut(string(fqdn), "."); host != "localhost" && domain != "" {
		return string(fqdn)
	}

	address, _, _ := net.SplitHostPort(local.String())
	if strings.Contains(address, ":") {
		return "[IPv6:" + address + "]"
	}
	return "[" + address + "]"
}

// sendThrough holds the SMTP session. The mail goes to the recipients that the server takes, and the rest are an error.
func sendThrough(c *function.Call, o options, server string, l email) error {
	conn, err := new(net.Dialer).DialContext(c.Ctx, "tcp", server)
	if err != nil {
		return err
	}
	defer conn.Close()
	stop := context.AfterFunc(c.Ctx, func() { _ = conn.Close() })
	defer stop()

	host, _, _ := net.SplitHostPort(server)
	client, err := smtp.NewClient(conn, host)
	if err != nil {
		return err
	}
	if err := client.Hello(greeting(c.Grains(), conn.LocalAddr())); err != nil {
		return err
	}
	if err := logIn(client, o, host); err != nil {
		return err
	}

	if err := client.Mail(l.from.Address); err != nil {
		return err
	}

	var refused []error
	for _, address := range l.to {
		if err := client.Rcpt(address.Address); err != nil {
			refused = append(refused, fmt.Errorf("%s was refused: %w", address.Address, err))
		}
	}

	if len(refused) == len(l.to) {
		return errors.Join(refused...)
	}

	data, err := client.Data()
	if err != nil {
		return err
	}

	_, err = data.Write(l.encode())
	err = errors.Join(err, data.Close())
	_ = client.Quit() // the server has already taken the message, or not
	return errors.Join(append(refused, err)...)
}

// logIn sends a password only over TLS, or to this machine.
func logIn(client *smtp.Client, o options, host string) error {
	if o.flag("smtp_tls", false) {
		trust, err := httpclient.TLS{CABundle: o.text("smtp_ca_bundle", "")}.Config(host)
		if err != nil {
			return err
		}
		if err := client.StartTLS(trust); err != nil {
			return fmt.Errorf("start TLS: %w", err)
		}
	}
	if user := o.text("smtp_username", ""); user != "" {
		if err := client.Auth(smtp.PlainAuth("", user, o.text("smtp_password", ""), host)); err != nil {
			return fmt.Errorf("log in: %w", err)
		}
	}

	return nil
}
