package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

const minSecretLength = 32

// LoadController reads the controller's settings. It writes nothing.
func LoadController(source Source) (*Controller, error) {
	var c controllerFile
	s, err := load(source, controllerRole, &c, &c.Common)
	if err != nil {
		return nil, err
	}
	if s.isSet("keep_jobs") && !s.isSet("keep_jobs_seconds") {
		c.KeepJobs = c.KeepJobsHours
		c.Opts.Set("keep_jobs_seconds", value.Int(c.KeepJobs.Seconds()))
	}
	switch {
	case c.TLSCert != "" && c.TLSKey == "":
		return nil, s.fault("tls_cert", "needs tls_key too")
	case c.TLSKey != "" && c.TLSCert == "":
		return nil, s.fault("tls_key", "needs tls_cert too")
	}
	if err := c.readSecrets(s); err != nil {
		return nil, err
	}
	if err := c.settleFolders(s, controllerRole.name, ""); err != nil {
		return nil, err
	}
	return &c.Controller, nil
}

func (c *controllerFile) readSecrets(s *settings) error {
	key := "cluster_secret"
	if c.ClusterSecretFile != "" {
		if key = "cluster_secret_file"; len(c.ClusterSecrets) > 0 {
			return s.fault(key, "cannot be set together with cluster_secret")
		}
		text, err := readText(c.ClusterSecretFile)
		if err != nil {
			return s.fault(key, "cannot be read: %w", err)
		}
		for line := range strings.Lines(text) {
			if secret := strings.TrimSpace(line); secret != "" {
				c.ClusterSecrets = append(c.ClusterSecrets, secret)
			}
		}
		if len(c.ClusterSecrets) == 0 {
			return s.fault(key, "names a file that holds no secret")
		}
	}
	for i, secret := range c.ClusterSecrets {
		if utf8.RuneCountInString(secret) < minSecretLength {
			return s.fault(key, "needs at least %d characters in each secret, and secret %d has fewer", minSecretLength, i+1)
		}
	}
	return nil
}

// LoadAgent reads the agent's settings. If it has to guess the id, it keeps
// the guess in the minion_id file.
func LoadAgent(source Source) (*Agent, error) { return loadAgent(source, guessID) }

func loadAgent(source Source, guess func() string) (*Agent, error) {
	var a agentFile
	s, err := load(source, agentRole, &a, &a.Common)
	if err != nil {
		return nil, err
	}
	if err := a.settleMasters(s); err != nil {
		return nil, err
	}
	if a.MasterShuffle {
		a.RandomMaster = true
		a.Opts.Set("random_master", value.True)
	}
	if err := a.settleID(s, guess); err != nil {
		return nil, err
	}
	a.Opts.Set("id", value.Str(a.ID))
	if err := a.settleFolders(s, agentRole.name, a.ID); err != nil {
		return nil, err
	}
	return &a.Agent, nil
}

// load fills target, a pointer to a tagged struct that embeds common.
func load(source Source, r role, target any, common *Common) (*settings, error) {
	dir, chosen, err := settingsDir(source.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the settings folder: %w", err)
	}
	s := &settings{values: value.NewDict(), places: map[string]string{}}
	if chosen && !exists(dir) {
		s.warnings = append(s.warnings, fmt.Sprintf("the settings folder %s does not exist", dir))
	}
	mainFile := filepath.Join(dir, r.file)
	if err := s.readAll(mainFile); err != nil {
		return nil, err
	}
	fields := fieldsOf(target)
	if err := s.override(r, source.Overrides, fields); err != nil {
		return nil, err
	}
	common.Dir, common.Opts, common.flagged = dir, s.values.Copy(), value.NewDict()
	for key := range source.Overrides {
		common.flagged.Set(key, s.values.At(key))
	}
	if err := s.assign(fields, common.Opts); err != nil {
		return nil, err
	}
	common.Opts.Delete(value.Str("cluster_secret"))
	common.Opts.Set("conf_file", value.Str(mainFile))
	if common.LogLevelLogfile == "" {
		common.LogLevelLogfile = common.LogLevel
	}
	if err := common.settlePaths(s, fields); err != nil {
		return nil, err
	}
	if err := common.settleContent(s); err != nil {
		return nil, err
	}
	if common.Discovery, err = s.readDiscovery(common.DiscoverySetting); err != nil {
		return nil, err
	}
	common.Refusals = s.review(r, fields)
	common.Warnings = s.warnings
	return s, nil
}

func (a *Agent) settleMasters(s *settings) error {
	a.MasterSet = s.isSet("master")
	if len(a.Masters) == 0 && a.MasterType != "disable" && a.FileClient != "local" {
		return s.fault("master", "must name at least one controller")
	}
	if a.MasterSet {
		a.Discovery = nil
	} else if a.Discovery != nil {
		a.Masters = nil
	}
	return nil
}
