package module

// Has reports whether a function exists and works on this platform.
func (r *Registry) Has(name string) bool {
	f, ok := r.byName[name]
	return ok && f.runsHere()
}
