package hosts

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

func fileOf(c *function.Call) (string, error) {
	configured, err := c.Invoke("config.option", []value.Value{value.Str("hosts.file")}, nil)
	switch {
	case err != nil:
		return "", err
	case value.Truth(configured):
		return value.Text(configured), nil
	case runtime.GOOS == "windows":
		return filepath.Join(os.Getenv("SystemRoot"), `System32\drivers\etc\hosts`), nil
	}
	return "/etc/hosts", nil
}

func readTable(c *function.Call) (*table, error) {
	path, err := fileOf(c)
	if err != nil {
		return nil, err
	}

	lines, err := linefile.Lines(path)
	return &table{lines}, err
}

// editTable lets change work on the hosts file, and stores the result.
func editTable(c *function.Call, change func(*table)) error {
	path, err := fileOf(c)
	if err != nil {
		return err
	}

	_, err = linefile.Change(c.Ctx, c.LockDir(), path, func(lines []string) []string {
		t := &table{lines}
		change(t)
		return t.lines
	})
	return err
}

// check refuses addresses and names that a hosts file cannot hold.
func check(ips, names []string, comment string) error {
	for _, ip := range ips {
		if _, err := netip.ParseAddr(ip); err != nil || function.CheckWords("ip", ip) != nil {
			return fmt.Errorf("%q is not an IP address", ip)
		}
	}
	return cmp.Or(function.CheckWords("a host name", names...), function.CheckLine("comment", comment))
}

// splitNames returns the host names in some texts, each of which may hold several on one line.
func splitNames(texts ...string) ([]string, error) {
	var names []string
	for _, text := range texts {
		if err := function.CheckLine("a host name", strings.TrimSpace(text)); err != nil {
			return nil, err
		}
		names = append(names, strings.Fields(text)...)
	}
	return names, nil
}
