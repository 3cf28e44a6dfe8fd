"""The conversation with brine, on descriptors that a site's code does not know of."""
import os
import queue
import threading
import time

from brine_host import wire
from salt.exceptions import CommandExecutionError, SaltInvocationError

# The request being served, or None. The lock lets one thread speak at a time.
request = None
_lock = threading.RLock()
_incoming = queue.Queue()
_output = None
_pid = os.getpid()


def open_pipes(source):
    """Leave standard input empty, and make standard output a copy of standard error."""
    global _output
    _output = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_read, args=(source,), daemon=True).start()


def _read(source):
    for line in source:
        _incoming.put(line)
    os._exit(0)  # brine has gone, or needs this process no longer


def _write(message):
    _output.write(wire.encode(message))
    _output.flush()


def _serving():
    return request is not None and os.getpid() == _pid


def begin():
    global request
    request = wire.decode(_incoming.get())
    return request


def end(answer):
    global request
    with _lock:
        _write(answer)
        request = None


def tell(kind, **fields):
    """Send a message that has no answer. Return False if no call is being served."""
    if os.getpid() != _pid:
        return False  # the lock may have been held at the fork
    with _lock:
        if _serving():
            _write(dict(fields, type=kind))
        return _serving()


def ask(what, **fields):
    if _serving():
        with _lock:
            if _serving():
                _write(dict(fields, type="ask", what=what))
                answer = wire.decode(_incoming.get())
                if answer["type"] == "return":
                    return answer["value"]
                raise (SaltInvocationError if answer["bad_argument"] else CommandExecutionError)(answer["message"])
    raise CommandExecutionError("brine can be reached only during a call, and not from a forked process")


class Stream:
    """Events or returns, which brine keeps until they are read."""

    def __init__(self, what, **fields):
        self._id = ask(what, **fields)
        self._request = request

    def next(self, timeout=None):
        """Return an item, None after the timeout, or False at the end."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            # Each wait is short, and followed by a pause, so that other threads get to speak.
            item = ask("next", stream=self._id, timeout=max(0.01, min(0.5, deadline - time.monotonic())))
            if item is not None or time.monotonic() >= deadline:
                return item
            time.sleep(0.001)

    def close(self):
        if self._request is request:
            self._request = False
            ask("close", stream=self._id)
