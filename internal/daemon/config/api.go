package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Netapi holds the settings of the HTTP API that stand at the top of the master file.
type Netapi struct {
	RestCherrypy    *value.Dict   `key:"rest_cherrypy" default:"{}"`
	EnabledClients  []string      `key:"netapi_enable_clients" default:"[]"`
	DisabledClients []string      `key:"netapi_disable_clients" default:"[]"`
	RestTimeout     time.Duration `key:"rest_timeout" default:"300" min:"0.001"`
	APIPidFile      string        `key:"api_pidfile" as:"rooted"`
	APILogFile      string        `key:"api_logfile" as:"rooted"`
}

// HTTP holds the settings under rest_cherrypy. Each needs a row in docs/api.md.
type HTTP struct {
	Host               string        `key:"host"`
	Port               int           `key:"port" as:"port"`
	DisableSSL         bool          `key:"disable_ssl"`
	Certificate        string        `key:"ssl_crt" as:"file"`
	Key                string        `key:"ssl_key" as:"file"`
	Chain              string        `key:"ssl_chain" as:"file"`
	RootPrefix         string        `key:"root_prefix" default:"/"`
	App                string        `key:"app" as:"file"`
	AppPath            string        `key:"app_path" default:"/app"`
	Static             string        `key:"static" as:"file"`
	StaticPath         string        `key:"static_path" default:"/static"`
	Favicon            string        `key:"favicon" as:"file"`
	WebhookURL         string        `key:"webhook_url" default:"/hook"`
	WebhookDisableAuth bool          `key:"webhook_disable_auth"`
	StatsDisableAuth   bool          `key:"stats_disable_auth"`
	EnableSessions     bool          `key:"enable_sessions" default:"true"`
	AuthorizedIPs      []string      `key:"authorized_ips"`
	ACL                *value.Dict   `key:"api_acl" default:"{}"`
	MaxBody            int64         `key:"max_request_body_size" default:"1048576" min:"1"`
	MaxConnections     int           `key:"max_connections" default:"1024" min:"1"`
	SocketTimeout      time.Duration `key:"socket_timeout" default:"30" min:"0.1"`

	// Addresses is api_acl: where each user, or "*", may come from. It is empty if anyone may come from anywhere.
	Addresses map[string][]string
	// Warnings name the settings that have no effect.
	Warnings []string
}

// inertHTTPKeys completes Salt's settings under rest_cherrypy. None changes what a request does.
var inertHTTPKeys = []string{
	"collect_stats", "debug", "expire_responses", "log_access_file", "log_error_file", "queue_size",
	"socket_queue_size", "thread_pool",
}

// HTTP reads rest_cherrypy.
func (c *Controller) HTTP() (*HTTP, error) {
	if !c.RestCherrypy.Has("port") {
		return nil, errors.New("the master file needs rest_cherrypy, with a port; see docs/api.md")
	}
	h := &HTTP{Addresses: map[string][]string{}}
	section := c.RestCherrypy.Copy()
	for _, key := range inertHTTPKeys {
		if _, isSet := section.Delete(value.Str(key)); isSet {
			h.Warnings = append(h.Warnings, "rest_cherrypy: "+key+" has no effect: it tunes CherryPy, or its logs")
		}
	}

	unknown, err := c.readSection("rest_cherrypy", section, h)
	if err != nil {
		return nil, err
	}
	for _, warning := range unknown {
		h.Warnings = append(h.Warnings, "rest_cherrypy: "+warning)
	}
	if h.Host == "" {
		h.Host = c.Interface
	}
	if !h.DisableSSL && (h.Certificate == "" || h.Key == "") {
		return nil, errors.New("rest_cherrypy needs ssl_crt and ssl_key, or disable_ssl: true")
	}
	users, _ := h.ACL.At("users").(*value.Dict)
	if h.ACL.Len() > 0 && (h.ACL.Len() > 1 || users.Len() == 0) {
		return nil, errors.New("rest_cherrypy: api_acl takes one key, users, which maps names to addresses")
	}
	for name, listed := range users.All() {
		addresses, ok := texts(listed)
		if !ok {
			return nil, fmt.Errorf("rest_cherrypy: api_acl: %s must have a list of addresses", value.Text(name))
		}
		h.Addresses[value.Text(name)] = addresses
	}
	return h, nil
}

// readSection fills a tagged struct from a map within the settings, and describes the keys that it does not have.
func (c *Common) readSection(name string, values *value.Dict, target any) (unknown []string, err error) {
	s, fields := &written{values: values, places: map[string]string{}}, fieldsOf(target)
	var known []string
	for _, f := range fields {
		s.places[f.key] = name
		known = append(known, f.key)
	}

	if err := s.assign(fields, value.NewDict()); err != nil {
		return nil, err
	}

	for _, f := range fields {
		if path, ok := f.target.(*string); ok && f.tag.Get("as") == "file" && *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(c.Dir, *path)
		}
	}

	for _, name := range values.Keys() {
		if key := value.Text(name); !slices.Contains(known, key) {
			unknown = append(unknown, key+" has no effect."+suggest.Hint(key, known))
		}
	}
	return unknown, nil
}
