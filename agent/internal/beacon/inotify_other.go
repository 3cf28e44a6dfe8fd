//go:build !linux

package beacon

func addSystemKinds(map[string]kind) {}
