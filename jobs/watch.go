package jobs

import "time"

// WatchOptions say how long [Client.Watch] waits for an agent that does not answer. An agent that is working on the
// job is waited for however long it takes. They do not apply to a batch, which is watched until every target has an
// outcome.
type WatchOptions struct {
	// Timeout is how long to wait for an agent that has disconnected. Zero waits until every target has an outcome.
	Timeout time.Duration
	// Grace is added for an agent that is connected but silent.
	Grace time.Duration
}

// Update is one piece of news about a job. Exactly one of its fields is set, and a later release may add more.
type Update struct {
	// Job comes first, and once.
	Job *Job
	// Result comes for each target. It is Pending if the watch gave up on the agent. If a return comes after any
	// other result, it is passed on too.
	Result *Result
	// Output comes only for a job with [Request.Follow].
	Output   *Output
	Progress *Progress

	// Started names agents of a batch whose turn has come.
	Started []string
	// Restarting comes when an agent of a batch has returned, and restarts. Its Result follows once it is back, or
	// has failed to come back.
	Restarting *Result
	// Batch comes once the watch has caught up with a batch, and then after each change. The watch goes on through a
	// pause: end the loop so as not to wait.
	Batch *BatchState
}

// Output is text that a command wrote. It may end within a line.
type Output struct{ Agent, Text string }

// Progress tells of one finished step of a job, such as a state.
type Progress struct {
	Agent string
	// Step is a map that describes it.
	Step Value
}

// BatchState is where a batch stands. Its five counts add up to the job's targets.
type BatchState struct {
	// Done have succeeded.
	Done    int `json:"done"`
	Running int `json:"running"`
	// Failed have returned a failure, or are lost.
	Failed int `json:"failed"`
	// Waiting have not had their turn, and may be offline.
	Waiting int `json:"waiting"`
	// Skipped never ran, and never will.
	Skipped int `json:"skipped"`

	// Window is how many may work at once.
	Window int `json:"window"`
	// Paused says why no agent starts until the job is resumed, or is empty.
	Paused string `json:"paused,omitempty"`
	// Stalled says that the batch paused itself, since lost agents held all its slots.
	Stalled bool `json:"stalled,omitempty"`
	// Stopped says why no agent will start any more, or is empty.
	Stopped string `json:"stopped,omitempty"`
}
