"""Paths and programs."""
import os
import shutil

islink, readlink, os_walk = os.path.islink, os.readlink, os.walk


def which(exe=None):
    folders = [os.environ.get("PATH", ""), "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"]
    return shutil.which(exe, path=os.pathsep.join(filter(None, folders))) if exe else None


def which_bin(exes):
    return next(filter(None, map(which, exes)), None)


def join(*parts, **kwargs):
    """Join paths, of which only the first can be absolute."""
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip(os.sep) for part in parts[1:]))) if parts else ""
