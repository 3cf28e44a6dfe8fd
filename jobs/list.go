package jobs

import "time"

// Filter selects the jobs that [Client.List] returns. Its texts are globs, and an empty one matches all.
type Filter struct {
	Function string `json:"function,omitempty"`
	Target   string `json:"target,omitempty"`
	User     string `json:"user,omitempty"`
	// Unfinished keeps only the jobs that are running or paused.
	Unfinished bool `json:"unfinished,omitempty"`
	// Limit keeps only the latest jobs. Zero means 50.
	Limit int `json:"limit,omitempty"`
}

// Status is where a job stands.
type Status string

// The statuses of a job.
const (
	StatusRunning   Status = "running"
	StatusPaused    Status = "paused"
	StatusFinished  Status = "finished"
	StatusCancelled Status = "cancelled"
)

// Summary is a job in a few lines. It holds no arguments and no returns.
type Summary struct {
	ID     ID     `json:"jid"`
	Status Status `json:"status"`
	// Function has the names of a compound call between commas.
	Function string `json:"function"`
	// Target is the expression, cut short if it is long.
	Target string `json:"target"`
	// TargetType is a targeting.Type, or "runner" or "wheel".
	TargetType string    `json:"target_type"`
	User       string    `json:"user"`
	Created    time.Time `json:"created"`
	// StartedBy names the schedule, reaction, setting or other job that started it. It is empty for a person's command.
	StartedBy string `json:"started_by,omitempty"`
	Counts    Counts `json:"counts"`
	// Batch is zero unless the job is one.
	Batch BatchState `json:"batch,omitzero"`
}

// Counts says how many of a job's targets have each outcome. Failed is a part of Returned.
type Counts struct {
	Targets     int `json:"targets"`
	Returned    int `json:"returned"`
	Failed      int `json:"failed"`
	Undelivered int `json:"undelivered"`
	Cancelled   int `json:"cancelled"`
	Lost        int `json:"lost"`
	Pending     int `json:"pending"`
}
