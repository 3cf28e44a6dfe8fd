package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/grains"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// sshSettings takes secrets as any value, so that no error describes one.
type sshSettings struct {
	Host        string        `key:"host"`
	Port        int           `key:"port" default:"22" as:"port"`
	Username    string        `key:"username"`
	Password    value.Value   `key:"password"`
	Key         value.Value   `key:"private_key"`
	KeyFile     string        `key:"private_key_file"`
	Passphrase  value.Value   `key:"passphrase"`
	HostKeys    []string      `key:"host_key"`
	KnownHosts  string        `key:"known_hosts"`
	Shell       bool          `key:"shell" default:"true"`
	MaxSessions int           `key:"max_sessions" default:"8" min:"1"`
	Timeout     time.Duration `key:"timeout" default:"10" min:"0.001"`
}

// sshDriver keeps one connection, on which each command is a session.
type sshDriver struct {
	sshSettings
	address  string
	sessions chan struct{}

	// turn is held while client is used or replaced.
	turn   chan struct{}
	client *ssh.Client
	closed bool
}

func openSSH(keys *value.Dict) (driver, error) {
	d := &sshDriver{turn: make(chan struct{}, 1)}
	if err := config.Decode("proxy", keys, &d.sshSettings); err != nil {
		return nil, err
	}

	switch {
	case d.Host == "" || d.Username == "":
		return nil, errors.New("proxy: the ssh driver needs host and username")
	case d.Password == nil && d.Key == nil && d.KeyFile == "":
		return nil, errors.New("proxy: the ssh driver needs password, private_key or private_key_file")
	case len(d.HostKeys) == 0 && d.KnownHosts == "":
		return nil, errors.New("proxy: the ssh driver needs host_key or known_hosts, to check the device")
	}
	d.address, d.sessions = net.JoinHostPort(d.Host, strconv.Itoa(d.Port)), make(chan struct{}, d.MaxSessions)
	return d, nil
}

func (d *sshDriver) Functions() ([]string, error) { return []string{"grains", "ping"}, nil }

func (d *sshDriver) Call(c *function.Call, name string, _ []value.Value, _ *value.Dict) (value.Value, error) {
	if name == "ping" || !d.Shell {
		if err := d.KeepAlive(c); err != nil || name == "ping" {
			return value.True, err
		}
		return value.NewDict(), nil
	}

	script := process.Command{Shell: "/bin/sh", Script: grains.ShellScript, Timeout: d.Timeout}
	result, err := d.run(c.Ctx, function.DeviceCommand{Command: script})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("the device ran no POSIX shell (status %d); if it has none, set shell: False", result.ExitCode)
	}
	return grains.FromShell(string(result.Stdout)), err
}

func (d *sshDriver) KeepAlive(c *function.Call) error {
	_, err := d.connection(c.Ctx)
	return err
}

func (d *sshDriver) Close() {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()

	d.closed = true
	if d.client != nil {
		d.client.Close()
	}
}

// connection returns one that has just answered, so that no command is sent into a dead one and must be repeated.
func (d *sshDriver) connection(ctx context.Context) (_ *ssh.Client, err error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if d.closed {
		return nil, errors.New("the driver has been closed")
	}
	if client := d.client; client != nil {
		giveUp := time.AfterFunc(d.Timeout, func() { client.Close() })
		_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
		if giveUp.Stop() && err == nil {
			return client, nil
		}
		client.Close()
	}

	d.client, err = d.dial(ctx)
	if err != nil {
		if network, ok := errors.AsType[*net.OpError](err); ok {
			err = network.Err // without the local port, which differs each time
		}
		return nil, fmt.Errorf("the device at %s cannot be reached: %w", d.address, err)
	}
	return d.client, nil
}

func (d *sshDriver) dial(ctx context.Context) (*ssh.Client, error) {
	settings := &ssh.ClientConfig{User: d.Username}
	if err := errors.Join(d.addLogins(settings), d.addHostCheck(settings)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, d.Timeout, fmt.Errorf("it did not answer within %s", d.Timeout))
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}

	// A failure after the host key has passed is one of the login.
	var trusted atomic.Bool
	check := settings.HostKeyCallback
	settings.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		err := check(host, remote, key)
		trusted.Store(err == nil)
		return err
	}
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	conn, channels, requests, err := ssh.NewClientConn(socket, d.address, settings)
	if err != nil && trusted.Load() { // the library's own words may not say so
		err = fmt.Errorf("unable to authenticate as %s: %w", d.Username, err)
	}
	if !keep() || err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return ssh.NewClient(conn, channels, requests), nil
}

func (d *sshDriver) addLogins(settings *ssh.ClientConfig) error {
	if d.Key != nil || d.KeyFile != "" {
		signer, err := d.readKey()
		if err != nil {
			return err
		}
		settings.Auth = append(settings.Auth, ssh.PublicKeys(signer))
	}

	if d.Password != nil {
		password := strings.TrimSuffix(value.Text(d.Password), "\n")
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}
		settings.Auth = append(settings.Auth, ssh.Password(password), ssh.KeyboardInteractive(answer))
	}
	return nil
}

func (d *sshDriver) readKey() (ssh.Signer, error) {
	var pem []byte
	if d.Key != nil {
		pem = []byte(value.Text(d.Key))
	} else {
		stored, err := os.ReadFile(d.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("private_key_file: %w", err)
		}
		pem = stored
	}

	signer, err := ssh.ParsePrivateKey(pem)
	if err != nil && d.Passphrase != nil {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(value.Text(d.Passphrase)))
	}
	if err != nil {
		return nil, fmt.Errorf("the private key cannot be used: %w", err)
	}
	return signer, nil
}
