package accounts

import (
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/host/filelock"
	"github.com/brinemesh/brine/internal/host/systool"
)

// lock keeps jobs and parallel states from failing on the lock files of each other's tools.
func (s System) lock() (release func(), err error) {
	return filelock.Hold(s.ctx, s.lockDir, "accounts")
}

func (s System) hasShadowUtils() bool { return systool.Installed(s.ctx, "usermod") }

// run runs one of shadow-utils on the account with a name.
func (s System) run(tool, name string, flags ...string) error {
	return s.runWithInput("", tool, slices.Concat(flags, []string{"--", name})...)
}

func (s System) runWithInput(input, tool string, args ...string) error {
	if s.root != "" {
		args = append([]string{"--root", s.root}, args...)
	}

	release, err := s.lock()
	if err != nil {
		return err
	}
	defer release()

	_, err = systool.Command{Args: append([]string{tool}, args...), Stdin: input}.Output(s.ctx)
	return err
}

// runBusyBox runs one of BusyBox's applets. Debian has scripts of the same names, which take other flags.
func (s System) runBusyBox(applet, name string, flags ...string) error {
	switch {
	case !systool.Installed(s.ctx, "busybox"):
		return errors.New("neither shadow-utils (usermod) nor BusyBox is installed")
	case s.root != "":
		return errNeedsShadowUtils("root")
	}

	// deluser and delgroup count their words, and would take "--" for a name.
	if err := CheckName(name); err != nil {
		return err
	}
	return s.runWithInput("", "busybox", slices.Concat([]string{applet}, flags, []string{name})...)
}

// flags collects a tool's options.
type flags []string

// addIf adds a flag that takes no argument.
func (f *flags) addIf(condition bool, flag string) {
	if condition {
		*f = append(*f, flag)
	}
}

// addText adds a flag with its argument, unless that is empty.
func (f *flags) addText(flag, argument string) {
	if argument != "" {
		*f = append(*f, flag, argument)
	}
}
