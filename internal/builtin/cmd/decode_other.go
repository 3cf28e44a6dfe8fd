//go:build !windows

package cmd

func fromSystemEncoding(output []byte) []byte { return output }
