package reaction

import "fmt"

// Trigger returns the jobs.Request.Trigger of the jobs that a reaction file starts.
func Trigger(file string) string { return fmt.Sprintf("reaction %.200s", file) }
