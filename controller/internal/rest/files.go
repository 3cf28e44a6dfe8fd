package rest

import (
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// isBrowsing reports whether a browser asks for a page, which gets the app at any path but a file's.
func (x *exchange) isBrowsing(path string) bool {
	_, isStatic := beneath(x.web.StaticPath, path)
	return x.web.App != "" && x.r.Method == http.MethodGet && !isStatic && x.accepted()["text/html"] > 0
}

func (x *exchange) app() (value.Value, error) {
	// The app's links are relative to a folder.
	if x.prefix() == x.r.URL.Path {
		http.Redirect(x.w, x.r, x.prefix()+"/", http.StatusMovedPermanently)
		return nil, nil
	}
	return x.namedFile(x.web.App)
}

// namedFile serves a path from the settings.
func (x *exchange) namedFile(path string) (value.Value, error) {
	return nil, x.serveFile(path, os.Stat, os.Open)
}

// staticFile serves no hidden file, since a checkout has .git beside its pages.
func (x *exchange) staticFile() (value.Value, error) {
	root, err := os.OpenRoot(x.web.Static)
	if err != nil {
		x.log.Warn().Err(err).Msg("rest_cherrypy: static cannot be opened")
		return nil, errNotFound
	}
	defer root.Close()

	if strings.Contains("/"+x.rest, "/.") || strings.Contains(x.rest, `\`) {
		return nil, errNotFound
	}
	return nil, x.serveFile(x.rest, root.Stat, root.Open)
}

// serveFile opens only a regular file: a FIFO would block.
func (x *exchange) serveFile(
	name string, stat func(string) (fs.FileInfo, error), open func(string) (*os.File, error),
) error {
	info, err := stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return errNotFound
	}

	file, err := open(name)
	if err != nil {
		return errNotFound
	}
	defer file.Close()

	http.ServeContent(x.w, x.r, info.Name(), info.ModTime(), file)
	return nil
}
