package syntax

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// checkParse holds for any text: it parses or fails at a real line, and CRLF changes nothing.
func checkParse(t *testing.T, source string, lines bool) bool {
	options := Options{SaltTags: true}
	if lines {
		options = Options{TrimBlocks: true, LstripBlocks: true, LineStatementPrefix: "%", LineCommentPrefix: "#"}
	}

	source = strings.NewReplacer("\r", "").Replace(strings.ToValidUTF8(source, "?"))
	file, err := Parse(source, options)
	if err != nil {
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Line < 1 || fault.Line > 1+strings.Count(source, "\n") {
			t.Fatalf("%q: %v", source, err)
		}
	}

	windowsFile, windowsErr := Parse(strings.ReplaceAll(source, "\n", "\r\n"), options)
	if !reflect.DeepEqual(file, windowsFile) || !reflect.DeepEqual(err, windowsErr) {
		t.Fatalf("%q reads differently with CRLF", source)
	}
	return err == nil
}

func FuzzParse(f *testing.F) {
	f.Add("{% for a, b in c | d(1.5, *e) if f is not g 0x1 %}{{- a[1:] ~ '\\n' }}{% endfor %}{# c #}", false)
	f.Add("% if {1: (2,)}\n {% raw %}{{{% endraw %} # note\n% endif", true)
	f.Fuzz(func(t *testing.T, source string, lines bool) { checkParse(t, source, lines) })
}

func TestRandomTokens(t *testing.T) {
	words := strings.Fields(`a b 1 0x 1.e 'x' " \ ( ) [ ] { } , : . | ~ - + * ** = ==
is in not if else and as }} %} {{ {% {# #} raw`)
	words = append(words, "\n")
	openers := strings.Split("{{ |{% set a = |{% for a in |{% macro |{% from |{% load_yaml |{% call |\n% do ", "|")

	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 20000 {
		source := openers[random.IntN(len(openers))]
		for range random.IntN(6) {
			source += words[random.IntN(len(words))] + " "[:random.IntN(2)]
		}
		if checkParse(t, source+[]string{"}}", "%}", ""}[random.IntN(3)], random.IntN(2) == 0) {
			accepted++
		}
	}

	if accepted == 0 {
		t.Error("no template was accepted")
	}
}

func TestCustomDelimiters(t *testing.T) {
	file, err := Parse("{{ a }}<%= b %><%# c %><% do d %>", Options{
		BlockStart: "<%", BlockEnd: "%>",
		VariableStart: "<%=", VariableEnd: "%>",
		CommentStart: "<%#", CommentEnd: "%>",
	})
	if err != nil || len(file.Body) != 3 {
		t.Fatalf("got %v, %v", file, err)
	}
	if file.Body[1].Where().Source != "b" || file.Body[2].Where().Source != "do d" {
		t.Errorf("got %v", file.Body)
	}
}
