package config

import (
	"strings"
	"testing"
)

func TestMineGetSaysWhoReadsWhat(t *testing.T) {
	const rules = `mine_get: {'db.*': [password, 'net.*'], '.*': [address], web9: }`
	for _, c := range []struct{ setting, reader, want string }{
		{"", "web1", "address network.interfaces password"},
		{rules, "db1", "address network.interfaces password"},
		{rules, "web1", "address"},
		{rules, "olddb1", "address"},
		{"mine_get: {}", "web1", ""},
	} {
		controller, err := LoadController(files{"master": "root_dir: /r\n" + c.setting}.source(t))
		must(t, err)
		readable, err := controller.MineRules.Readable(c.reader, []string{"address", "network.interfaces", "password"})
		must(t, err)
		if got := strings.Join(readable, " "); got != c.want {
			t.Errorf("with %q, %s reads %q, want %q", c.setting, c.reader, got, c.want)
		}
	}
}

func TestAMalformedMineGetStopsTheStart(t *testing.T) {
	for setting, want := range map[string]string{
		"mine_get: [web1]":         "mine_get",
		"mine_get: {'*': [a]}":     "'*' is none",
		"mine_get: {web: ['(']}":   "'(' is none",
		"mine_get: {web: {a: b} }": "a list of mine entries",
	} {
		_, err := LoadController(files{"master": "root_dir: /r\n" + setting}.source(t))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", setting, err)
		}
	}
}
