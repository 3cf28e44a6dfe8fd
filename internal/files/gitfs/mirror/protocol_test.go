package mirror

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

// recorded is a server that says the same to everything.
type recorded []byte

func (r recorded) open() (io.Reader, error)       { return bytes.NewReader(r), nil }
func (r recorded) send([]byte) (io.Reader, error) { return r.open() }

func FuzzRefs(f *testing.F) {
	packet := func(line string) string { return fmt.Sprintf("%04x%s\n", len(line)+len("0000\n"), line) }
	id := strings.Repeat("ab", 20)
	preamble := packet("# service=git-upload-pack") + "0000"
	f.Add([]byte(preamble + packet(id+" HEAD\x00shallow side-band-64k") + packet(id+" refs/tags/v1^{}") + "0000"))

	f.Fuzz(func(t *testing.T, answer []byte) {
		s := newServer(t.Context(), "", func(context.Context) transport { return recorded(answer) })
		defer s.close()

		refs, err := s.refs()
		if err == nil && !bytes.Contains(answer, []byte("000")) {
			t.Fatal("a list without an end passes for whole")
		}

		// An id goes back to the server, and names a file.
		for name, id := range refs {
			if !plumbing.IsHash(id) {
				t.Fatalf("%q has the id %q", name, id)
			}
		}
	})
}
