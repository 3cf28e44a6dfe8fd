package journal

// Doubt is for a journal that may be an older copy of itself. Like a damaged one,
// it then vouches only for jobs that were first sent after it was opened.
func (j *Journal) Doubt() {
	j.writing.Lock()
	j.mu.Lock()
	j.damage = &Mark{State: damaged}
	j.file.owed = j.damage.line()
	j.mu.Unlock()
	j.writing.Unlock()

	j.rewrite()
}
