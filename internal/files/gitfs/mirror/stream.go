package mirror

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/internal/host/passwd"
)

// stream is the transport of ssh:// and git://, which hold one conversation.
type stream struct {
	ctx  context.Context
	at   *address
	to   io.Writer
	from io.Reader
}

// dial returns a connection that is closed when the context ends.
func (s *stream) dial(hostPort string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(s.ctx, "tcp", hostPort)
	if err == nil {
		context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

func (s *stream) open() (io.Reader, error) {
	if s.at.url.Scheme == "ssh" {
		err := s.openSSH()
		return s.from, err
	}

	conn, err := s.dial(s.at.hostPort("9418"))
	if err != nil {
		return nil, err
	}

	s.to, s.from = conn, conn
	line := "git-upload-pack " + s.at.url.Path + "\x00host=" + s.at.url.Host + "\x00"
	_, err = fmt.Fprintf(conn, "%04x%s", len(line)+len("0000"), line)
	return conn, err
}

func (s *stream) send(request []byte) (io.Reader, error) {
	_, err := s.to.Write(request)
	return s.from, err
}

// openSSH logs in, and starts git-upload-pack.
func (s *stream) openSSH() error {
	hostPort := s.at.hostPort("22")
	settings, err := s.at.sshSettings(s.ctx, hostPort)
	if err != nil {
		return err
	}

	conn, err := s.dial(hostPort)
	if err != nil {
		return err
	}
	link, channels, requests, err := ssh.NewClientConn(conn, hostPort, settings)
	switch {
	case knownhosts.IsHostUnknown(err):
		return fmt.Errorf("the host key of %s is not in ~/.ssh/known_hosts or /etc/ssh/ssh_known_hosts", hostPort)
	case knownhosts.IsHostKeyChanged(err):
		return fmt.Errorf("the host key of %s differs from the one in known_hosts", hostPort)
	case err != nil:
		return err
	}

	session, err := ssh.NewClient(link, channels, requests).NewSession()
	if err != nil {
		return err
	}

	// These fail only on a session that has started.
	s.to, _ = session.StdinPipe()
	output, _ := session.StdoutPipe()
	stderr, _ := session.StderrPipe()

	// git-upload-pack would take such a path for an option.
	if strings.HasPrefix(s.at.url.Path, "-") {
		return errors.New("the repository's path begins with a dash")
	}

	// This is git's own format, and not a shell's: git-shell takes a path only in quotes, with just this escape.
	if err := session.Start("git-upload-pack '" + strings.ReplaceAll(s.at.url.Path, "'", `'\''`) + "'"); err != nil {
		return err
	}

	// A server that lacks the repository says so on stderr, and sends nothing.
	buffered := bufio.NewReader(output)
	if _, err := buffered.Peek(1); err != nil {
		said, _ := io.ReadAll(io.LimitReader(stderr, 4096))
		return fmt.Errorf("the server hung up: %s", said)
	}
	s.from = buffered
	return nil
}

// sshSettings returns the user, the keys and the check of the host's key.
func (a *address) sshSettings(ctx context.Context, hostPort string) (*ssh.ClientConfig, error) {
	login := cmp.Or(a.user, a.remote.User)
	if login == "" {
		account, err := passwd.Current(ctx)
		if err != nil {
			return nil, fmt.Errorf("the URL names no user: %w", err)
		}
		login = account.Name
	}

	home, _ := passwd.Home(ctx) // a container may run under a uid that has no account
	dir := filepath.Join(cmp.Or(home, "/"), ".ssh")
	hosts, err := knownhosts.NewDB(existing(filepath.Join(dir, "known_hosts"), "/etc/ssh/ssh_known_hosts")...)
	if err != nil {
		return nil, err
	}

	keyFiles := []string{a.remote.Privkey}
	if a.remote.Privkey == "" {
		keyFiles = existing(
			filepath.Join(dir, "id_ed25519"), filepath.Join(dir, "id_ecdsa"), filepath.Join(dir, "id_rsa"))
	}

	var keys []ssh.Signer
	var unusable error
	for _, file := range keyFiles {
		if key, err := readKey(file, a.remote.Passphrase); err != nil {
			unusable = fmt.Errorf("the SSH key %s: %w", file, err)
		} else {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, cmp.Or(unusable, errors.New("there is no SSH key: set privkey"))
	}

	return &ssh.ClientConfig{
		User: login, Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyCallback: hosts.HostKeyCallback(), HostKeyAlgorithms: hosts.HostKeyAlgorithms(hostPort),
	}, nil
}

// existing drops the paths at which there is no file.
func existing(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, os.ErrNotExist)
	})
}

func readKey(file, passphrase string) (ssh.Signer, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}

	key, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	}
	return key, err
}
