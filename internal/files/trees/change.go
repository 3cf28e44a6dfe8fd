package trees

import "github.com/brinemesh/brine/internal/protocol/bus"

// OpRecord has a controller put a push or a withdrawal in the history, which an issued admin cannot write to.
const OpRecord bus.ControlOp[Change, struct{}] = "files.record"

// Change is a push or a withdrawal that has been made.
type Change struct {
	Version   string `json:"version"`
	Withdrawn bool   `json:"withdrawn,omitempty"`
	User      string `json:"user"`
	Forced    bool   `json:"forced,omitempty"`
	// Replaced and Files are those of Pushed.
	Replaced string `json:"replaced,omitempty"`
	Files    int    `json:"files,omitempty"`
}
