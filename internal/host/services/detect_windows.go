package services

import "context"

// Detect returns the machine's Manager.
func Detect(context.Context) (Manager, error) { return Windows{}, nil }
