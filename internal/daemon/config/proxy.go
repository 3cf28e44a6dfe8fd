package config

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Proxy holds the settings in the proxy file, which all the agents of one process share.
type Proxy struct {
	Agent
	// Device is nil unless the file stands in for the proxy pillar.
	Device            *value.Dict   `key:"proxy"`
	KeepAlive         bool          `key:"proxy_keep_alive" default:"true"`
	KeepAliveInterval time.Duration `key:"proxy_keep_alive_interval" default:"1" as:"minutes" min:"0.001"`
}

// LoadProxy reads the proxy's settings. It writes nothing.
func LoadProxy(source Source) (*Proxy, error) {
	var p Proxy
	s, err := load(source, proxyRole, &p, &p.Common)
	if err != nil {
		return nil, err
	}
	if p.SudoUser != "" {
		return nil, s.fault("sudo_user", "is not implemented for proxy agents")
	}

	p.RandomMaster = p.RandomMaster || value.Truth(s.values.At("master_shuffle"))
	if err := p.settleMasters(s); err != nil {
		return nil, err
	}
	if err := p.settleFolders(s, "proxy", ""); err != nil {
		return nil, err
	}

	p.saltKeyDirs = p.findSaltKeyDirs(s, proxyRole.file)
	p.review(s)
	p.finish(s)
	return &p, nil
}

// For returns the settings of one id, which has folders of its own.
func (p *Proxy) For(id string) (*Agent, error) {
	if problem := idProblem(id); problem != "" {
		return nil, fmt.Errorf("the proxy id %q %s", id, problem)
	}

	a := p.Agent
	a.ID, a.DataDir, a.CacheDir = id, filepath.Join(a.DataDir, id), filepath.Join(a.CacheDir, id)
	a.saltKeyDirs = withProxyID(a.saltKeyDirs, id)
	a.Opts = a.Opts.Copy().Set("id", value.Str(id)).Set("proxyid", value.Str(id)).Set("data_dir", value.Str(a.DataDir)).
		Set("cachedir", value.Str(a.CacheDir)).Set("default_include", value.Str(filepath.Join("proxy.d", id, "*.conf")))
	if a.ExtensionModules == "" {
		a.Opts.Set("extension_modules", value.Str(filepath.Join(a.CacheDir, "extmods")))
	}
	return &a, nil
}
