//go:build !windows

package reg

import "errors"

func (Key) open(openMode) (openKey, error) { return nil, errors.New("only Windows has a registry") }

func broadcast() bool { return false }
