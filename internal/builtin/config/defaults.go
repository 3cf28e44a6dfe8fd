package config

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// moduleDefaults are those that Salt's config module gives for the options of other modules.
const moduleDefaults = `
aliases.file: /etc/aliases
ca.cert_base_path: /etc/pki
docker.compare_container_networks:
  static: [Aliases, Links, IPAMConfig]
  automatic: [IPAddress, Gateway, GlobalIPv6Address, IPv6Gateway]
docker.exec_driver: docker-exec
ldap.anonymous: true
ldap.attrs: null
ldap.binddn: ''
ldap.bindpw: ''
ldap.no_verify: false
ldap.port: '389'
ldap.scope: 2
ldap.server: localhost
ldap.tls: false
ldap.uri: ''
mongo.db: salt
mongo.password: ''
mongo.port: 27017
mongo.user: ''
poudriere.config: /usr/local/etc/poudriere.conf
poudriere.config_dir: /usr/local/etc/poudriere.d
redis.db: '0'
redis.host: salt
redis.port: 6379
solr.backup_path: null
solr.baseurl: /solr
solr.cores: []
solr.dih.import_options: {clean: false, optimize: true, commit: true, verbose: false}
solr.host: localhost
solr.init_script: /etc/rc.d/solr
solr.num_backups: 1
solr.port: '8983'
solr.request_timeout: null
solr.type: master
test.foo: unconfigured
virt: {tunnel: false, images: /srv/salt-images}
`

type defaultsKey struct{}

func readDefaults() (*value.Dict, error) {
	document, err := yaml.Load(moduleDefaults)
	if err != nil {
		return nil, err
	}

	hostsFile := "/etc/hosts"
	if runtime.GOOS == "windows" {
		hostsFile = filepath.Join(cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`), "System32", "drivers", "etc", "hosts")
	}
	defaults, _ := document.(*value.Dict)
	return defaults.Set("hosts.file", value.Str(hostsFile)), nil
}
