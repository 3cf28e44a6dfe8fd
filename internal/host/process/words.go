package process

import (
	"errors"
	"runtime"
	"strings"
)

// SplitWords splits a command line at spaces, heeding quotes and backslashes and expanding nothing.
func SplitWords(line string) ([]string, error) {
	var words []string
	var word []byte // nil between words
	var quote byte

	for i := 0; i < len(line); i++ {
		b := line[i]
		if quote == 0 && strings.IndexByte(" \t\r\n", b) >= 0 {
			if word != nil {
				words, word = append(words, string(word)), nil
			}
			continue
		}

		if word == nil {
			word = []byte{}
		}
		switch {
		case b == '\\' && i+1 < len(line) && canEscape(line[i+1], quote):
			i++
			word = append(word, line[i])
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		default:
			word = append(word, b)
		}
	}

	if quote != 0 {
		return nil, errors.New("the command has a quotation mark that is never closed")
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words, nil
}

// canEscape reports whether a backslash escapes the next byte, within a quotation or, for 0, outside any.
func canEscape(next, quote byte) bool {
	if runtime.GOOS == "windows" { // where it separates folders
		return false
	}
	return quote == 0 || quote == '"' && (next == '"' || next == '\\')
}
