package mirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

const maxRefs = 1_000_000

// A transport reaches git-upload-pack. All its work ends with the context that it was made with.
type transport interface {
	// open returns the server's list of refs.
	open() (io.Reader, error)
	// send returns the answer to the one request that may follow.
	send(request []byte) (io.Reader, error)
}

// server is an origin that speaks version 0 of git's pack protocol.
type server struct {
	transport
	ctx          context.Context
	cancel       context.CancelCauseFunc
	silence      *time.Timer
	scratch      string
	capabilities []string
}

func newServer(ctx context.Context, scratch string, connect func(context.Context) transport) *server {
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(silenceLimit, func() {
		cancel(fmt.Errorf("the server has been silent for %s", silenceLimit))
	})
	return &server{transport: connect(ctx), ctx: ctx, cancel: cancel, silence: silence, scratch: scratch}
}

func (s *server) close() {
	s.silence.Stop()
	s.cancel(nil)
}

// causeOr returns the reason for which the connection was cut, or else err.
func (s *server) causeOr(err error) error { return cmp.Or(context.Cause(s.ctx), err) }

// packets passes each packet to take until that is done. A flush is an empty one.
func (s *server) packets(from io.Reader, take func(packet []byte) (done bool, err error)) error {
	scanner := pktline.NewScanner(from)
	for scanner.Scan() {
		s.silence.Reset(silenceLimit)
		if done, err := take(scanner.Bytes()); done || err != nil {
			return err
		}
	}
	return s.causeOr(fmt.Errorf("read the server's answer: %w", cmp.Or(scanner.Err(), io.ErrUnexpectedEOF)))
}

func (s *server) refs() (map[string]string, error) {
	answer, err := s.open()
	if err != nil {
		return nil, s.causeOr(err)
	}

	listed, inPreamble := map[string]string{}, false
	err = s.packets(answer, func(packet []byte) (bool, error) {
		// Over HTTP, the name of the service and a flush come first.
		if inPreamble || bytes.HasPrefix(packet, []byte("# service=")) {
			inPreamble = len(packet) > 0
			return false, nil
		}

		line, capabilities, isFirst := strings.Cut(strings.TrimSuffix(string(packet), "\n"), "\x00")
		if isFirst {
			s.capabilities = strings.Fields(capabilities)
		}
		if id, name, _ := strings.Cut(line, " "); plumbing.IsHash(id) {
			listed[name] = id
		}

		switch {
		case slices.Contains(s.capabilities, "object-format=sha256"):
			return true, errors.New("brine cannot read a repository whose ids are SHA-256")
		case len(listed) > maxRefs:
			return true, fmt.Errorf("the repository has more than %d refs", maxRefs)
		}
		return len(packet) == 0, nil
	})
	return listed, err
}

// usedCapabilities are those that brine asks for if the server has them.
var usedCapabilities = []string{"side-band-64k", "multi_ack_detailed", "ofs-delta", "shallow"}

// request writes the whole negotiation at once: the wants, a flush, the haves and "done".
func (s *server) request(asked objectRequest) []byte {
	var request bytes.Buffer
	add := func(line string) { fmt.Fprintf(&request, "%04x%s\n", len(line)+len("0000\n"), line) }

	// The capabilities go on the first want.
	chosen := slices.DeleteFunc(slices.Clone(usedCapabilities), func(capability string) bool {
		return !slices.Contains(s.capabilities, capability)
	})
	add("want " + asked.wants[0] + " " + strings.Join(chosen, " "))
	for _, id := range asked.wants[1:] {
		add("want " + id)
	}

	if slices.Contains(chosen, "shallow") && !asked.history {
		for _, id := range asked.haves {
			add("shallow " + id)
		}
		// With a depth the server sends every file again, so only a first fetch names one.
		if len(asked.haves) == 0 {
			add("deepen 1")
		}
	}

	request.Write(pktline.FlushPkt)
	for _, id := range asked.haves {
		add("have " + id)
	}

	add("done")
	return request.Bytes()
}

// The bands of an answer. The packets before the first of them acknowledge the request.
const (
	bandPack  = 1
	bandError = 3
)

func (s *server) objects(asked objectRequest) (stores, error) {
	if !slices.Contains(s.capabilities, "side-band-64k") {
		return nil, errors.New("the server lacks git's side-band-64k capability")
	}

	answer, err := s.send(s.request(asked))
	if err != nil {
		return nil, s.causeOr(err)
	}

	storage := openStorage(s.scratch)
	pack, err := storage.PackfileWriter()
	if err != nil {
		return nil, err
	}

	// A flush ends the answer only once the pack has begun.
	begun := false
	err = s.packets(answer, func(packet []byte) (_ bool, err error) {
		switch {
		case len(packet) == 0:
			return begun, nil
		case packet[0] == bandError:
			err = fmt.Errorf("the server says: %s", packet[1:])
		case packet[0] == bandPack:
			begun = true
			_, err = pack.Write(packet[1:])
		}
		return false, err
	})

	if damage := pack.Close(); err == nil && damage != nil {
		err = fmt.Errorf("the server sent a corrupt pack: %w", damage)
	}
	return stores{storage}, err
}
