"""Which system this is."""
import sys

from brine_host import injected


def _is(prefix):
    return lambda: sys.platform.startswith(prefix)


is_windows, is_linux, is_darwin, is_sunos, is_aix = map(_is, ("win", "linux", "darwin", "sunos", "aix"))
is_freebsd, is_netbsd, is_openbsd = map(_is, ("freebsd", "netbsd", "openbsd"))


def is_proxy():
    return "proxyid" in injected.opts


def is_smartos():
    return False


is_junos = is_smartos
