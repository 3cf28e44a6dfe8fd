"""Serves one request after another."""
import io
import logging
import os
import sys
import traceback

from brine_host import calls, channel, injected, loader
from salt.exceptions import SaltException, SaltInvocationError

LEVELS = {"trace": 1, "debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING}


class Printed(io.TextIOWrapper):
    """Standard output, whose lines go to whoever follows the job."""

    def __init__(self):
        super().__init__(open(1, "wb", closefd=False), encoding="utf-8", errors="replace")
        self._pending = ""

    def write(self, text):
        self._pending += text
        if "\n" in text:
            self.flush()
        return len(text)

    def flush(self):
        text, self._pending = self._pending, ""
        if text and not channel.tell("output", text=text):
            super().write(text)
        super().flush()


class Handler(logging.Handler):
    def emit(self, record):
        level = "error" if record.levelno >= logging.ERROR else record.levelname.lower()
        try:
            message = self.format(record)
        except Exception:
            message = str(record.msg)
        channel.tell("log", level="debug" if record.levelno < logging.INFO else level, message=message)


def start_logging(level):
    def at(number):
        return lambda logger, message, *args, **kwargs: logger.log(number, message, *args, **kwargs)

    for name, number in (("profile", 15), ("trace", 5), ("garbage", 1)):  # Salt's own levels
        setattr(logging, name.upper(), number)
        setattr(logging.Logger, name, at(number))
    logging.root.setLevel(LEVELS.get(level, logging.ERROR))
    logging.root.addHandler(Handler())


def explain(error, request):
    """Name an exception, and the last line of the site's own file that it passed through."""
    if isinstance(error, (SaltException, loader.Declined)) and request["type"] == "call":
        return str(error)
    text = "%s: %s" % (type(error).__name__, error)
    own = request.get("path") or request.get("name")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == own or frame.filename in loader.loaded]
    if frames:
        text += " (%s, line %d, in %s)" % (os.path.basename(frames[-1].filename), frames[-1].lineno, frames[-1].name)
    return text


def serve(request):
    injected.fetched.clear()
    injected.context.pop("retcode", None)
    try:
        value = getattr(calls, request["type"])(request)
        sys.stdout.flush()
        channel.end({"type": "return", "value": value, "retcode": int(injected.context.get("retcode") or 0)})
    except BaseException as error:  # sys.exit() too
        if not isinstance(error, SaltException) and request["type"] != "render":  # a pillar's lines may be secret
            logging.debug("the call failed", exc_info=True)
        bad_argument = isinstance(error, SaltInvocationError) and request["type"] == "call"
        channel.end({"type": "error", "message": explain(error, request), "bad_argument": bad_argument})


def main(source, log_level):
    channel.open_pipes(source)
    printed = sys.stdout = Printed()
    start_logging(log_level)
    folder, environment, umask, identity = os.getcwd(), dict(os.environ), os.umask(0o077), os.getpid()
    os.umask(umask)
    scope = None
    while os.getpid() == identity:  # a forked child that returns must not serve
        request = channel.begin()
        if request["scope"] != scope:
            # In Salt each job is a process, so none sees what another did to its own.
            scope, sys.stdout = request["scope"], printed
            os.umask(umask)
            if os.path.isdir(folder):
                os.chdir(folder)
            if os.environ != environment:
                os.environ.clear()
                os.environ.update(environment)
        if request.get("umask") is None:
            serve(request)
        else:
            before = os.umask(request["umask"])
            serve(request)
            os.umask(before)
