"""Files."""
import contextlib
import os
import shutil
import tempfile


def fopen(name, mode="r", *args, **kwargs):
    if "b" not in mode and len(args) < 2:
        kwargs.setdefault("encoding", "utf-8")
        kwargs.setdefault("newline", "")
    return open(name, mode, *args, **kwargs)


@contextlib.contextmanager
def flopen(name, mode="r", *args, **kwargs):
    """Open a file and lock it. One that is written is emptied only once the lock is held."""
    import fcntl

    with fopen(name, mode, *args, opener=lambda path, flags: os.open(path, flags & ~os.O_TRUNC, 0o666), **kwargs) as file:
        fcntl.flock(file, fcntl.LOCK_EX if set(mode) & set("wax+") else fcntl.LOCK_SH)
        if "w" in mode:
            file.truncate(0)
        yield file


def mkstemp(*args, close_fd=True, **kwargs):
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


@contextlib.contextmanager
def set_umask(mask):
    old = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if old is not None:
            os.umask(old)


def remove(path):
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(path):
    with contextlib.suppress(OSError):
        os.remove(path)


def rm_rf(path):
    (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.remove)(path)


def is_empty(path):
    return os.path.exists(path) and os.path.getsize(path) == 0


def is_binary(path):
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return b"\0" in file.read(2048)


def is_text(path):
    return os.path.isfile(path) and not is_binary(path)


def normalize_mode(mode):
    return None if mode is None else str(mode).strip("\"'").replace("0o", "0").lstrip("0").zfill(4)


rename = os.replace
