//go:build !windows

package winacl

import "errors"

var errNotWindows = errors.New("only Windows has such access lists")

func lookUp(string) (account, error)       { return account{}, errNotWindows }
func read(Kind, string) (list, error)      { return list{}, errNotWindows }
func write(Kind, string, list, bool) error { return errNotWindows }
