package services

// Detect returns the machine's Manager.
func Detect() (Manager, error) { return Windows{}, nil }
