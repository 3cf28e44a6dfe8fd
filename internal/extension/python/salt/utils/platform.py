"""Which system this is."""
import sys


def _is(prefix):
    return lambda: sys.platform.startswith(prefix)


is_windows, is_linux, is_darwin, is_sunos, is_aix = map(_is, ("win", "linux", "darwin", "sunos", "aix"))
is_freebsd, is_netbsd, is_openbsd = map(_is, ("freebsd", "netbsd", "openbsd"))


def is_proxy():
    return False


is_smartos = is_junos = is_proxy
