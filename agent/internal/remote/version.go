package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

type pinKey struct{}

// pin holds a job to one version of the trees. A nil pin is that of a request which belongs to no job.
type pin struct {
	job jobs.ID

	mu      sync.Mutex
	version string
	ticket  string
	// read says that an answer has come from the version.
	read bool
}

// OneVersion returns a context under which all files and pillars come from the job's
// version of the trees. A job that was given none keeps the one of its first answer.
func OneVersion(ctx context.Context, job *jobs.Job) context.Context {
	return context.WithValue(ctx, pinKey{}, &pin{job: job.ID, version: job.Trees})
}

// OutsideJob undoes OneVersion, for what the agent fetches for itself while a job waits.
func OutsideJob(ctx context.Context) context.Context {
	return context.WithValue(ctx, pinKey{}, (*pin)(nil))
}

// VersionRead returns the version that has been read under OneVersion, or nothing.
func VersionRead(ctx context.Context) string {
	p := pinOf(ctx)
	if p == nil {
		return ""
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.read || !trees.IsVersion(p.version) {
		return ""
	}
	return p.version
}

func pinOf(ctx context.Context) *pin {
	p, _ := ctx.Value(pinKey{}).(*pin)
	return p
}

// current returns what a request says of its job.
func (p *pin) current() (version string, reader trees.Reader) {
	if p == nil {
		return "", trees.Reader{Alone: true}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	return p.version, trees.Reader{Job: p.job, Ticket: p.ticket}
}

// accept reports whether an answer is of the job's version, which the first one fixes.
func (p *pin) accept(reply trees.Versioned) bool {
	if p == nil {
		return true
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.version != "" && p.version != reply.Version {
		return false
	}
	p.version, p.ticket, p.read = reply.Version, cmp.Or(reply.Ticket, p.ticket), true
	return true
}

// versioned asks on the context's version. It asks again if another of the job's requests has fixed that meanwhile.
func versioned(
	ctx context.Context, askOn func(version string, reader trees.Reader) (trees.Versioned, error),
) ([]byte, error) {
	p := pinOf(ctx)
	for {
		version, reader := p.current()
		reply, err := askOn(version, reader)
		if err != nil || p.accept(reply) {
			return reply.Data, err
		}
		if version != "" {
			const format = "the job is on version %s of the trees, and a controller has answered from %s"
			return nil, fmt.Errorf(format, version, reply.Version)
		}
	}
}

// Manifest implements fileserver.Source.
func (r *Client) Manifest(ctx context.Context, held string) (*fileserver.Manifest, error) {
	data, err := versioned(ctx, func(version string, reader trees.Reader) (trees.Versioned, error) {
		return ask(ctx, r, trees.OpManifest, trees.ManifestRequest{Version: version, Held: held, Reader: reader})
	})
	if err != nil || data == nil {
		return nil, err
	}
	return bus.Decode[*fileserver.Manifest](data)
}

// Compile implements pillar.Compiler.
func (r *Client) Compile(ctx context.Context, request pillar.Request) (*value.Dict, error) {
	asked := trees.PillarRequest{Saltenv: request.Saltenv, Pillarenv: request.Pillarenv, Nonce: rand.Text()}
	var grainsErr, overrideErr error
	asked.Grains, grainsErr = value.EncodeCBOR(request.Grains)
	asked.Override, overrideErr = value.EncodeCBOR(request.Override)
	if err := cmp.Or(grainsErr, overrideErr); err != nil {
		return nil, err
	}
	data, err := versioned(ctx, func(version string, reader trees.Reader) (trees.Versioned, error) {
		asked.Version, asked.Reader = version, reader
		reply, err := ask(ctx, r, trees.OpPillar, asked)
		for _, text := range reply.Secrets {
			secret.Note(ctx, string(text))
		}
		return reply, err
	})
	if err != nil {
		return nil, fmt.Errorf("the pillar cannot be fetched: %w", err)
	}
	return value.DecodeCBORDict(data)
}
