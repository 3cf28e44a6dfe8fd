// Package cmdline lets flags stand anywhere on a command line, as they may in
// Salt, by putting them first for urfave/cli, which stops at the first argument.
package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/lang/suggest"
)

// Line is a command line taken apart.
type Line struct {
	// Path leads from the program's commands to Command, which is the root if it is empty.
	Path    []string
	Command *cli.Command
	// Flags are in the form --name or --name=value.
	Flags, Arguments []string
	// OpenFlag names the flag at the end of the line that still lacks its value.
	OpenFlag string
}

// Words returns the line in the order that urfave/cli needs.
func (l Line) Words() []string {
	words := slices.Concat(l.Path, l.Flags)
	if len(l.Arguments) > 0 {
		words = append(words, "--")
		words = append(words, l.Arguments...)
	}
	return words
}

// Parse finds the command among root's, and tells its flags from its arguments.
// It takes -t5, -yA and any unambiguous start of a long flag, and no flag after "--".
func Parse(root *cli.Command, words []string) (Line, error) {
	line := Line{Command: root}
	for i, word := range words {
		var err error
		switch sub := line.Command.Command(word); {
		case line.OpenFlag != "":
			line.Flags = append(line.Flags, "--"+line.OpenFlag+"="+word)
			line.OpenFlag = ""
		case word == "--":
			line.Arguments = append(line.Arguments, words[i+1:]...)
			return line, nil
		case strings.HasPrefix(word, "--"):
			err = line.long(word[2:])
		case len(word) > 1 && word[0] == '-':
			err = line.short(word[1:])
		case sub != nil && len(line.Arguments) == 0:
			line.Path = append(line.Path, sub.Name)
			line.Command = sub
		default:
			line.Arguments = append(line.Arguments, word)
		}
		if err != nil {
			return line, err
		}
	}
	return line, nil
}

// FlagNames returns the command's flags as they are written.
func (l *Line) FlagNames() (names []string) {
	for _, flag := range l.flags() {
		for _, name := range Names(flag) {
			names = append(names, strings.Repeat("-", min(len(name), 2))+name)
		}
	}
	return names
}

// Flag returns the command's flag with a long name, in which dashes and underscores count alike, or nil.
func (l *Line) Flag(name string) cli.Flag {
	found := l.matching(func(known string) bool {
		return len(known) > 1 && strings.ReplaceAll(known, "_", "-") == name
	})
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// Value returns the last value that the line gives a flag, by its main name. A switch has none.
func (l *Line) Value(name string) (text string, given bool) {
	for _, word := range slices.Backward(l.Flags) {
		if flag, text, _ := strings.Cut(word, "="); flag == "--"+name {
			return text, true
		}
	}
	return "", false
}

func (l *Line) flags() []cli.Flag { return append(slices.Clone(l.Command.Flags), cli.HelpFlag) }

func (l *Line) matching(test func(name string) bool) []cli.Flag {
	return slices.DeleteFunc(l.flags(), func(flag cli.Flag) bool { return !slices.ContainsFunc(Names(flag), test) })
}

// long adds a long flag, given without its dashes. An exact name wins over one that it abbreviates.
func (l *Line) long(word string) error {
	name, text, hasText := strings.Cut(word, "=")
	found := l.matching(func(known string) bool { return known == name && len(name) > 1 })
	if len(found) == 0 {
		found = l.matching(func(known string) bool { return len(known) > 1 && strings.HasPrefix(known, name) })
	}

	switch {
	case len(found) == 0:
		return fmt.Errorf("there is no option --%s.%s", name, suggest.Hint("--"+name, l.FlagNames()))
	case len(found) > 1:
		return fmt.Errorf("--%s could be --%s or --%s", name, found[0].Names()[0], found[1].Names()[0])
	case hasText && !takesValue(found[0]):
		return fmt.Errorf("--%s takes no value", name)
	}

	l.add(found[0], text, hasText)
	return nil
}

// short adds a run of one-letter flags. The first that takes a value gets the rest of the word.
func (l *Line) short(letters string) error {
	for i, letter := range letters {
		found := l.matching(func(known string) bool { return known == string(letter) })
		if len(found) == 0 {
			return fmt.Errorf("there is no option -%c. An argument that starts with a dash goes after --", letter)
		}
		if rest := letters[i+1:]; takesValue(found[0]) {
			l.add(found[0], rest, rest != "")
			return nil
		}
		l.add(found[0], "", false)
	}
	return nil
}

func (l *Line) add(flag cli.Flag, text string, hasText bool) {
	switch name := Names(flag)[0]; {
	case hasText:
		l.Flags = append(l.Flags, "--"+name+"="+text)
	case takesValue(flag):
		l.OpenFlag = name
	default:
		l.Flags = append(l.Flags, "--"+name)
	}
}

// Given returns those of the command's flags that the line has. urfave/cli runs a regular
// expression for every pair of flags that it is handed, which takes a tenth of a quick command.
func (l *Line) Given() []cli.Flag {
	return slices.DeleteFunc(slices.Clone(l.Command.Flags), func(flag cli.Flag) bool {
		_, given := l.Value(Names(flag)[0])
		return !given
	})
}

// Names is Flag.Names without the regular expression.
func Names(flag cli.Flag) []string {
	switch flag := flag.(type) {
	case *cli.BoolFlag:
		return append([]string{flag.Name}, flag.Aliases...)
	case *cli.StringFlag:
		return append([]string{flag.Name}, flag.Aliases...)
	case *cli.StringSliceFlag:
		return append([]string{flag.Name}, flag.Aliases...)
	case *cli.IntFlag:
		return append([]string{flag.Name}, flag.Aliases...)
	}
	return flag.Names()
}

func takesValue(flag cli.Flag) bool {
	_, isSwitch := flag.(*cli.BoolFlag)
	return !isSwitch
}
