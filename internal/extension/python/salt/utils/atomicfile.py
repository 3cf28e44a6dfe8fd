"""Replaces a file whole or not at all."""
import contextlib
import os
import tempfile


@contextlib.contextmanager
def atomic_open(path, mode="w"):
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(os.path.abspath(path)), prefix=".")
    try:
        with open(descriptor, mode, encoding=None if "b" in mode else "utf-8") as file:
            yield file
        if os.path.exists(path):
            old = os.stat(path)
            if hasattr(os, "chown"):
                os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, old.st_mode & 0o7777)
        os.replace(temporary, path)
    except BaseException:
        os.remove(temporary)
        raise
