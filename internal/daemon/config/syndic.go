package config

import (
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Hierarchy holds the settings that put a mesh above or beneath another.
type Hierarchy struct {
	OrderMasters     bool     `key:"order_masters" default:"false"`
	SyndicMasters    []string `key:"syndic_master"`
	SyndicMasterPort int      `key:"syndic_master_port" default:"4222" as:"port"`
	SyndicID         string   `key:"syndic_id"`
	SyndicMode       string   `key:"syndic_mode" default:"sync" oneof:"sync cluster"`
	SyndicFailover   string   `key:"syndic_failover" default:"random" oneof:"random ordered"`
	SyndicLogFile    string   `key:"syndic_log_file" as:"rooted"`
	SyndicPidFile    string   `key:"syndic_pidfile" as:"rooted"`
	// HigherFingers pin the CA of the mesh that syndic_master names.
	HigherFingers []string `key:"brine_finger"`
}

// Syndic holds a syndic's settings, which are in the master file.
type Syndic struct {
	Site *Controller
	// Link describes it as the agent of the higher mesh that it connects as. It has no id yet.
	Link *Agent
}

// syndicAcceptanceWait is the longest wait between the attempts of a syndic that is refused.
const syndicAcceptanceWait = 5 * time.Second

// LoadSyndic reads a syndic's settings. It writes nothing.
func LoadSyndic(source Source) (*Syndic, error) {
	c, err := LoadController(source)
	switch {
	case err != nil:
		return nil, err
	case len(c.SyndicMasters) == 0:
		return nil, errors.New("syndic_master must name the higher controllers, in the master file")
	case value.Truth(c.Opts.At("syndic_finger")) && len(c.HigherFingers) == 0:
		return nil, errors.New("syndic_finger pins a Salt master's key, which brine cannot check; " +
			"set brine_finger to the fingerprint of the higher mesh's CA")
	}

	link := &Agent{
		Common: c.Common, Masters: c.SyndicMasters, MasterSet: true, MasterPort: c.SyndicMasterPort, Fingers: c.HigherFingers,
		MasterType: "failover", RandomMaster: c.SyndicFailover == "random", MasterTries: -1, AcceptanceWaitTime: syndicAcceptanceWait,
	}

	// The controller beside it has the folder and the files that the common settings name.
	link.DataDir, link.TLSCA = c.DataDir+"-syndic", ""
	link.saltKeyDirs = syndicKeyDirs(c)
	link.Discovery = nil // the controller answers it, and the syndic would find that one
	if !c.flagged.Has("pidfile") {
		link.PidFile = c.SyndicPidFile
	}
	if !c.flagged.Has("log_file") {
		link.LogFile = c.SyndicLogFile
	}
	return &Syndic{Site: c, Link: link}, nil
}
