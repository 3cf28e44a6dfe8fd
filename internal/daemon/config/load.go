package config

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
)

const minSecretLength = 32

// LoadController reads the controller's settings. It writes nothing.
func LoadController(source Source) (*Controller, error) {
	var c controllerFile
	s, err := load(source, controllerRole, &c, &c.Common)
	if err != nil {
		return nil, err
	}

	c.reviewServing(s)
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

	if err := c.settleMine(s); err != nil {
		return nil, err
	}

	// A command needs no secret, and its user may have no right to the file.
	if err := c.readSecrets(s); err != nil && (!source.Client || !errors.Is(err, fs.ErrPermission)) {
		return nil, err
	}
	if err := c.settleFolders(s, controllerRole.name, ""); err != nil {
		return nil, err
	}

	c.refuseOpenSecrets(s)
	c.finish(s)
	return &c.Controller, nil
}

func (c *controllerFile) readSecrets(s *written) error {
	key := "cluster_secret"
	if c.ClusterSecretFile != "" {
		key = "cluster_secret_file"
		if len(c.ClusterSecrets) > 0 {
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

	if err := a.settleID(s, guess, source.CallIDFunction); err != nil {
		return nil, err
	}

	a.Opts.Set("id", value.Str(a.ID))
	if err := a.settleFolders(s, agentRole.name, a.ID); err != nil {
		return nil, err
	}

	a.saltKeyDirs = a.findSaltKeyDirs(s, agentRole.file)
	a.review(s)
	a.finish(s)
	return &a.Agent, nil
}

// review refuses the values that an agent's own fields cannot honour.
func (a *Agent) review(s *written) {
	if a.FileClient == "local" || a.MasterType == "disable" {
		a.reviewServing(s)
	}
}

// finish is the last step of loading.
func (c *Common) finish(s *written) {
	c.completeOpts(s)
	c.Warnings, c.Inert, c.Refusals = s.warnings, s.inert, s.refusals
}

// load fills target, a pointer to a tagged struct that embeds common.
func load(source Source, r role, target any, common *Common) (*written, error) {
	dir, chosen, err := settingsDir(source.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the settings folder: %w", err)
	}
	s := &written{values: value.NewDict(), places: map[string]string{}}
	if chosen && !exists(dir) {
		s.warnings = append(s.warnings, fmt.Sprintf("the settings folder %s does not exist", dir))
	}

	s.defaults, err = saltDefaults(r.file)
	if err != nil {
		return nil, err
	}

	common.files, err = locate(dir, chosen, r)
	if err != nil {
		return nil, err
	}
	if err := s.readAll(common.files); err != nil {
		return nil, err
	}
	common.noteSaltDaemon(s, r)
	if source.Client {
		if err := s.readSaltrc(); err != nil {
			return nil, err
		}
	}
	fields := fieldsOf(target)
	if err := s.override(r, source.Overrides, fields); err != nil {
		return nil, err
	}
	if s.isSet("environment") { // the old name of saltenv
		if !s.isSet("saltenv") {
			s.places["saltenv"] = s.places["environment"]
			s.values.Set("saltenv", s.values.At("environment"))
		}
		s.values.Set("environment", s.values.At("saltenv"))
	}

	common.Dir, common.Opts, common.flagged = dir, s.values.Copy(), value.NewDict()
	for key := range source.Overrides {
		common.flagged.Set(key, s.values.At(key))
	}
	if err := s.assign(fields, common.Opts); err != nil {
		return nil, err
	}
	common.Opts.Delete(value.Str("cluster_secret"))
	common.Opts.Set("conf_file", value.Str(common.files.main))
	if common.LogLevelLogfile == "" {
		common.LogLevelLogfile = common.LogLevel
	}
	if err := common.settlePaths(s, fields); err != nil {
		return nil, err
	}
	if err := common.settleContent(s); err != nil {
		return nil, err
	}
	common.Discovery, err = s.readDiscovery(common.DiscoverySetting)
	if err != nil {
		return nil, err
	}

	// A bad proxy or CA bundle shows now, and not at the first download.
	if _, err := httpclient.FromSettings(common.Opts); err != nil {
		return nil, err
	}

	s.review(r, fields)
	return s, nil
}

func (a *Agent) settleMasters(s *written) error {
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
