package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/hashes"
)

// maxSilence is how long a server may send nothing.
const maxSilence = time.Minute

func parseURL(source string) (*url.URL, error) {
	scheme, _, _ := strings.Cut(source, "://")
	if !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https") {
		return nil, fmt.Errorf("brine does not implement %s:// sources", scheme)
	}

	address, err := httpclient.ParseURL(source)
	if err != nil {
		return nil, fmt.Errorf("the source %s: %w", Redact(source), err)
	}
	return address, nil
}

func urlCachePath(c Caller, address *url.URL, saltenv string) (string, error) {
	name := path.Clean("/" + address.Path)[1:]
	if name == "" || strings.HasSuffix(address.Path, "/") {
		name = path.Join(name, "index")
	}

	if address.RawQuery != "" {
		// The query may hold a token, or be too long for a file name.
		sum := sha256.Sum256([]byte(address.RawQuery))
		name = path.Join(path.Dir(name), hex.EncodeToString(sum[:8])+"-"+path.Base(name))
	}
	return InCache(c, "extrn_files", c.Saltenv(saltenv), strings.ReplaceAll(address.Host, ":", ""), name)
}

// download returns the cached copy of a URL, which it first brings up to date.
func download(c Caller, request Request) (*File, error) {
	address, err := parseURL(request.URL)
	if err != nil {
		return nil, err
	}
	target, err := urlCachePath(c, address, request.Saltenv)
	if err != nil {
		return nil, err
	}

	cached := func() (*File, error) {
		file, err := fromDisk(target)
		if err != nil {
			return nil, err
		}
		file.Name, file.Mode = Redact(request.URL), 0o644
		return file, nil
	}

	// A cached copy spares the transfer if it has the hash, or if the server vouches for its ETag.
	var etag []byte
	if file, err := cached(); err == nil {
		hasHash := request.Hash != (Hash{})
		if hasHash && file.verify(request) == nil {
			return file, nil
		}
		if !hasHash && request.UseETag {
			etag, _ = os.ReadFile(target + ".etag")
		}
	}

	removeObstacles(c.FetchScope().CacheDir, target)
	if err := transfer(c, request, address, string(etag), target); err != nil {
		if _, ok := errors.AsType[*MismatchError](err); ok {
			return nil, err
		}
		return nil, fmt.Errorf("download %s: %w", Redact(request.URL), err)
	}
	return cached()
}

// transfer stores a URL's content at target, unless the server says that etag is still current.
func transfer(c Caller, request Request, address *url.URL, etag, target string) error {
	client, err := httpclient.FromSettings(c.FetchScope().Settings)
	if err != nil {
		return err
	}
	client.TLS.Insecure = request.Insecure

	ctx, cancel := context.WithCancelCause(c.FetchScope().Ctx)
	defer cancel(nil)

	body := &checkedBody{request: request}
	body.silence = time.AfterFunc(maxSilence, func() {
		cancel(fmt.Errorf("the server sent nothing for %s", maxSilence))
	})
	defer body.silence.Stop()

	get, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	if request.Hash != (Hash{}) {
		start, err := hashes.Lookup(request.Hash.Type)
		if err != nil {
			return err
		}
		body.sum = start()
	}
	if etag != "" {
		get.Header.Set("If-None-Match", etag)
	}

	response, err := client.Do(get)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	if response.StatusCode == http.StatusNotModified && etag != "" {
		return nil
	}
	if response.StatusCode/100 != 2 {
		return &httpclient.StatusError{Code: response.StatusCode}
	}

	body.content = response.Body
	_ = os.Remove(target + ".etag") // it must not outlive the content that it describes
	if err := fileserver.Store(target, body); err != nil || !request.UseETag {
		return err
	}
	return fileserver.Store(target+".etag", strings.NewReader(response.Header.Get("ETag")))
}

// checkedBody fails at its end if the hash is wrong, so that the cache never holds such content.
type checkedBody struct {
	content io.Reader
	request Request
	sum     hash.Hash
	silence *time.Timer
}

func (b *checkedBody) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	b.silence.Reset(maxSilence)
	if b.sum == nil {
		return n, err
	}

	b.sum.Write(p[:n])
	if errors.Is(err, io.EOF) {
		if actual := hex.EncodeToString(b.sum.Sum(nil)); !strings.EqualFold(actual, b.request.Hash.Sum) {
			return n, &MismatchError{Redact(b.request.URL), b.request.Hash, actual}
		}
	}
	return n, err
}
