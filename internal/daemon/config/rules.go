package config

import (
	"crypto/fips140"
	"os"

	"github.com/brinemesh/brine/internal/lang/value"
)

// A verdict says what becomes of a setting of Salt's that no field declares.
type verdict int

const (
	// readFromOpts is for a setting that acts, because its user reads it from Opts.
	readFromOpts verdict = iota
	// inert is for a setting that changes no result. It draws a warning.
	inert
	// refused is for a setting that would change a result. It stops the start.
	refused
)

// A rule gives some settings their verdict. Declaring a key as a field retires its rule.
type rule struct {
	verdict verdict
	// keys are separated by white space.
	keys string
	// only names the settings files that the rule is for, or is empty for all.
	only string
	// text is the reason for an inert setting, and completes "KEY ..." for a refused one.
	text string
	// applies, if set, picks the values that are refused. Otherwise, all but Salt's default are.
	applies func(s *written, v value.Value) bool
}

const (
	onController = "master"
	onAgent      = "minion proxy"
	onProxy      = "proxy"

	unenforced = "restricts access, and brine does not enforce it; remove the setting to run without the restriction"
)

// rules covers each setting in Salt 3006's defaults, sample files and manual that is not a field.
// Each key needs a mention in docs/settings.md or docs/unused-settings.md.
var rules = []rule{
	{verdict: readFromOpts, keys: `include default_include environment cmd_safe obfuscate_templates
		proxy_host proxy_port proxy_username proxy_password no_proxy ca_bundle cert verify_ssl http_connect_timeout
		http_request_timeout http_max_body`},
	{verdict: readFromOpts, only: onController, keys: "syndic_finger grains"},
	// An orchestration is a state run, so a controller heeds these of an agent's fields through its Settings.
	{verdict: readFromOpts, only: onController, keys: `saltenv test backup_mode state_queue disabled_requisites
		global_state_conditions pillar_raise_on_missing providers`},
	{verdict: readFromOpts, only: onAgent, keys: "master_finger"},
	{verdict: readFromOpts, only: onAgent, keys: "master_shuffle pillar ssh_merge_pillar server_id_use_crc system-environment"},

	{verdict: refused, only: onController, text: unenforced, keys: `client_acl client_acl_blacklist eauth_acl_module
		max_minions disable_modules disable_returners whitelist_modules`},
	{verdict: refused, only: onController, text: unenforced, keys: "ssl", applies: demandsCertificates},
	{verdict: refused, only: onAgent, text: unenforced, keys: `cmd_blacklist_glob cmd_whitelist_glob grains_blacklist
		verify_master_pubkey_sign`},
	{verdict: refused, text: unenforced, keys: "lock_saltenv"},
	{verdict: refused, keys: "user", applies: dropsRoot,
		text: "would give up root, which brine does not do; start brine as that user, or remove the setting"},
	{verdict: refused, only: onController, keys: "syndic_user", applies: syndicDropsRoot,
		text: "would give up root, which brine does not do; start the syndic as that user, and remove the setting"},
	{verdict: refused, keys: "fips_mode", applies: lacksFIPS,
		text: "needs Go's FIPS 140 mode; start brine with GODEBUG=fips140=on, or remove the setting"},
	{verdict: refused, only: onController, keys: "minion_data_cache", applies: turnsOffMine,
		text: "would turn off the mine, which brine's controller always keeps; remove the setting, and set " +
			"mine_enabled: false on the agents if need be"},
	{verdict: refused, only: onController, keys: "open_mode autosign_grains_dir",
		text: "accepts keys in a way that brine does not; use a join token, autosign_file or auto_accept instead"},
	{verdict: refused, only: onController, keys: "token_expire_user_override",
		text: "lets a login choose its lifetime, and brine's all last token_expire; remove the setting"},
	{verdict: refused, only: onController, keys: "enable_ssh_minions",
		text: "adds salt-ssh's machines to targets, and brine reaches only agents; enrol them, and remove the setting"},
	{verdict: refused, only: onController, keys: "ext_processes",
		text: "starts Python classes beside the master, which brine does not do; make each an engine"},
	{verdict: refused, only: onController, keys: "fileserver_events",
		text: "asks for events that brine does not send; remove the setting, and any reaction to salt/fileserver"},
	{verdict: refused, keys: "event_match_type",
		text: "changes how Python code matches events; remove the setting, and pass match_type to get_event"},
	{verdict: refused, keys: "decrypt_pillar_default",
		text: "must be gpg, the one renderer with which brine decrypts"},
	{verdict: refused, keys: "decrypt_pillar_renderers", applies: omitsGPG,
		text: "forbids gpg, and brine does not enforce that; add gpg, or remove the setting"},
	{verdict: refused, only: onAgent, keys: "pass_to_ext_pillars",
		text: "sends settings to external pillars, which brine does not do; make those values grains"},
	{verdict: refused, keys: "gitfs_refspecs git_pillar_refspecs",
		text: "chooses the refs to fetch, and brine always fetches branches and tags; remove the setting"},
	{verdict: refused, keys: "snapper_states",
		text: "asks for snapshots around state runs, which brine does not take; take them with states of your own"},
	{verdict: refused, keys: "use_yamlloader_old",
		text: "asks for an older YAML reader, which brine lacks; remove the setting"},
	{verdict: refused, only: onAgent, keys: "fibre_channel_grains iscsi_grains nvme_grains metadata_server_grains",
		text: "asks for grains that brine does not collect; add them in _grains, and remove the setting"},
	{verdict: refused, only: "minion", keys: "append_minionid_config_dirs", applies: movesIncludes,
		text: "would give each id its own included files; give each id a settings folder instead"},
	{verdict: refused, only: onProxy, text: "is not implemented for proxy agents; remove the setting",
		keys: "add_proxymodule_to_opts proxy_merge_grains_in_module proxy_merge_pillar_in_opts proxy_mines_pillar"},

	{verdict: inert, text: "it tunes Salt's transport, and brine uses NATS over TLS", keys: `transport transport_opts
		ssl interface ipv6 publish_port pub_hwm zmq_backlog zmq_filtering zmq_monitor ipc_mode ipc_write_buffer
		sock_dir sock_pool_size serial cache_sreqs con_cache dummy_pub file_buffer_size salt_cp_chunk_size
		max_event_size master_uri_format source_ret_port source_publish_port tcp_pub_port tcp_pull_port
		tcp_master_pub_port tcp_master_pull_port tcp_master_publish_pull tcp_master_workers tcp_keepalive
		tcp_keepalive_cnt tcp_keepalive_idle tcp_keepalive_intvl detect_remote_minions remote_minions_port`},
	{verdict: inert, text: "brine retries, and keeps what it has to send, by itself", keys: `recon_default recon_max
		recon_randomize tcp_authentication_retries tcp_reconnect_backoff return_retry_timer return_retry_timer_max
		return_retry_tries auth_timeout auth_tries auth_safemode random_reauth_delay rejected_retry retry_dns_count
		resolve_dns_fallback restart_on_error minion_jid_queue_hwm beacons_before_connect scheduler_before_connect
		syndic_wait syndic_event_forward_timeout syndic_jid_forward_cache_hwm syndic_forward_all_events syndic_dir
		syndic_sock_dir master_id`},
	{verdict: inert, text: "it concerns Salt's keys, and brine has keys of its own", keys: `pki_dir keysize key_cache
		key_pass signing_key_pass key_logfile rotate_aes_key ping_on_rotate publish_session auth_mode open_mode
		sign_pub_messages minion_sign_messages require_minion_sign_messages drop_messages_signature_fail
		master_sign_key_name master_sign_pubkey master_pubkey_signature master_use_pubkey_signature
		always_verify_signature permissive_pki_access verify_env client_acl_verify allow_minion_key_revoke
		autosign_timeout autosign_grains`},
	{verdict: inert, text: "it tunes Salt's processes or its Python", keys: `worker_threads multiprocessing
		max_open_files modules_max_memory optimization_order reactor_refresh_interval reactor_worker_threads
		reactor_worker_hwm reactor_niceness event_publisher_niceness event_return_niceness
		fileserver_update_niceness maintenance_niceness mworker_niceness mworker_queue_niceness pub_server_niceness
		req_server_niceness maintenance_interval fileserver_interval master_stats master_stats_event_iter metaproxy
		backend gitfs_provider git_pillar_provider gitfs_global_lock git_pillar_global_lock`},
	{verdict: inert, text: "it tunes a cache of Salt's, and brine answers from current data", keys: `cache
		grains_cache grains_cache_expiration pillar_cache pillar_cache_backend pillar_cache_ttl gpg_cache
		gpg_cache_backend gpg_cache_ttl memcache_debug memcache_expire_seconds memcache_full_cleanup
		memcache_max_items minion_data_cache enforce_mine_cache preserve_minion_cache fileserver_list_cache_time
		roots_update_interval eauth_tokens keep_acl_in_token token_dir token_file`},
	{verdict: inert, text: "it only shapes the text of logs and reports", keys: `log_datefmt log_datefmt_logfile
		log_datefmt_console log_fmt_console log_fmt_jid log_fmt_logfile log_granular_levels log_levels
		log_rotate_backup_count log_rotate_max_bytes color_theme strip_colors state_compress_ids`},
	{verdict: inert, text: "brine gives the same results either way", keys: `state_aggregate unique_jid use_superseded
		fileserver_verify_config git_pillar_verify_config conf_file config_dir`},
	{verdict: inert, only: onProxy, text: "a proxy agent's id is given, and it has folders of its own", keys: `append_domain
		append_minionid_config_dirs minion_id_caching minion_id_lowercase minion_id_remove_domain`},
	{verdict: inert, only: onProxy, text: "brine leaves it to a driver, which finds it in __opts__", keys: "proxy_always_alive"},
	{verdict: inert, only: onController, text: "a controller always serves itself, and collects grains only on demand",
		keys: "file_client local enable_gpu_grains skip_grains"},
	{verdict: inert, text: "Salt 3006 does nothing with it either", keys: `archive_jobs cluster_mode search
		pillar_version yaml_utf8 enable_whitelist_modules pillar_gitfs_ssl_verify username password`},
	{verdict: inert, only: onAgent, text: "Salt reads it only from the master file",
		keys: "auto_accept publisher_acl publisher_acl_blacklist syndic_finger syndic_user"},
	{verdict: inert, only: onController, text: "Salt reads it only from the minion file",
		keys: "master_tops_first system-environment"},
	{verdict: inert, text: "it only qualifies a setting that brine refuses", keys: `snapper_states_config
		proxy_deep_merge_pillar_in_opts proxy_merge_pillar_in_opts_strategy azurefs_update_interval
		s3fs_update_interval hgfs_base hgfs_branch_method hgfs_mountpoint hgfs_remotes hgfs_root
		hgfs_saltenv_blacklist hgfs_saltenv_whitelist hgfs_update_interval minionfs_blacklist minionfs_env
		minionfs_mountpoint minionfs_update_interval minionfs_whitelist svnfs_branches svnfs_mountpoint svnfs_remotes
		svnfs_root svnfs_saltenv_blacklist svnfs_saltenv_whitelist svnfs_tags svnfs_trunk svnfs_update_interval`},
	{verdict: inert, text: "it serves salt-ssh or salt-cloud, which brine does not replace", keys: `roster
		roster_defaults roster_file rosters regen_thin thin_extra_mods min_extra_mods netapi_allow_raw_shell
		ssh_config_file ssh_identities_only ssh_keepalive ssh_keepalive_count_max ssh_keepalive_interval
		ssh_list_nodegroups ssh_log_file ssh_merge_pillar ssh_minion_opts ssh_passwd ssh_port ssh_priv_passwd
		ssh_run_pre_flight ssh_scan_ports ssh_scan_timeout ssh_sudo ssh_sudo_user ssh_timeout ssh_update_roster
		ssh_use_home_key ssh_user bootstrap_delay userdata_template`},
	{verdict: inert, text: "it serves a function or a kind of module that brine lacks, and any use of that fails by name",
		keys: `peer peer_run file_recv file_recv_max_size on_demand_ext_pillar range_server queue_dirs
		sqlite_queue_dir render_dirs outputter_dirs cython_enable enable_zip_modules features master_roots
		minion_restart_command update_url update_restart_services ca_bundle_url django_auth_path
		django_auth_settings rest_tornado rest_wsgi pass_dir pass_gnupghome pass_strict_fetch pass_variable_prefix
		thorium_interval thorium_roots thorium_top thoriumenv docker.compare_container_networks docker.update_mine
		win_gitrepos win_repo win_repo_cachefile win_repo_mastercachefile winrepo_branch winrepo_cache_expire_max
		winrepo_cache_expire_min winrepo_cachefile winrepo_dir winrepo_dir_ng winrepo_fallback winrepo_insecure_auth
		winrepo_mastercachefile winrepo_passphrase winrepo_password winrepo_privkey winrepo_provider winrepo_pubkey
		winrepo_refspecs winrepo_remotes winrepo_remotes_ng winrepo_source_dir winrepo_ssl_verify winrepo_user`},
}

func demandsCertificates(_ *written, v value.Value) bool {
	options, _ := v.(*value.Dict)
	return options.At("cert_reqs") == value.Str("CERT_REQUIRED")
}

func dropsRoot(_ *written, v value.Value) bool {
	return os.Geteuid() == 0 && value.Truth(v) && v != value.Str("root")
}

func syndicDropsRoot(s *written, v value.Value) bool {
	return value.Truth(s.values.At("syndic_master")) && dropsRoot(s, v)
}

func turnsOffMine(s *written, v value.Value) bool {
	return !value.Truth(v) && !value.Truth(s.values.At("enforce_mine_cache"))
}

func lacksFIPS(_ *written, v value.Value) bool { return value.Truth(v) && !fips140.Enabled() }

func omitsGPG(_ *written, v value.Value) bool { return !lists(v, "gpg") }

func movesIncludes(_ *written, v value.Value) bool { return lists(v, "default_include") }

func lists(setting value.Value, word string) bool {
	items, _ := value.Sequence(setting)
	return value.Contains(items, value.Str(word))
}
