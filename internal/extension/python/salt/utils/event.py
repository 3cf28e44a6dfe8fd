"""Fires events, and on a controller listens to them."""
import fnmatch
import re
import time

from brine_host import channel, injected

MATCHERS = {
    "startswith": str.startswith, "endswith": str.endswith, "fnmatch": fnmatch.fnmatch,
    "find": lambda tag, wanted: wanted in tag, "regex": lambda tag, wanted: re.match(wanted, tag),
}


def tagify(suffix="", prefix="", base="salt"):
    parts = suffix if isinstance(suffix, (list, tuple)) else [suffix]
    return "/".join(str(part) for part in [base, prefix] + list(parts) if part)


class SaltEvent:
    def __init__(self, node="master", sock_dir=None, opts=None, listen=True, *args, **kwargs):
        self._stream = None
        self._subscriptions, self._kept = [], []
        if listen and injected.opts["__role"] == "master":
            self.connect_pub()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.destroy()

    def __iter__(self):
        return self.iter_events(full=True)

    def connect_pub(self, timeout=None):
        if self._stream is None:
            # A runner whose first act is to listen misses nothing while Python starts.
            since = "now" if injected.fetched.get("acted") else "job"
            injected.fetched["acted"] = True
            self._stream = channel.Stream("listen", since=since)
        return True

    def connect_pull(self, timeout=None):
        return True

    def destroy(self):
        if self._stream is not None:
            self._stream.close()
            self._stream = None

    close_pub = destroy

    def _matcher(self, match_type):
        return MATCHERS[match_type or injected.opts.get("event_match_type", "startswith")]

    def subscribe(self, tag=None, match_type=None):
        """Keep the events that fit while others are waited for."""
        if tag is not None:
            self._subscriptions.append((tag, self._matcher(match_type)))

    def unsubscribe(self, tag, match_type=None):
        if (tag, self._matcher(match_type)) in self._subscriptions:
            self._subscriptions.remove((tag, self._matcher(match_type)))
        self._kept = list(filter(self._subscribed, self._kept))

    def _subscribed(self, event):
        return any(fits(event["tag"], tag) for tag, fits in self._subscriptions)

    def get_event(self, wait=5, tag="", full=False, match_type=None, no_block=False, auto_reconnect=False):
        """Return the next event that fits, or None after wait seconds. 0 waits for ever."""
        self.connect_pub()
        fits = self._matcher(match_type)
        deadline = time.monotonic() + (0 if no_block else wait or float("inf"))
        event = next((kept for kept in self._kept if fits(kept["tag"], tag)), None)
        if event:
            self._kept.remove(event)
        while not event:
            event = self._stream.next(deadline - time.monotonic())
            if not event:
                return None
            if not fits(event["tag"], tag):
                if self._subscribed(event):
                    self._kept.append(event)
                if not no_block and time.monotonic() >= deadline:
                    return None
                event = None
        return event if full else event["data"]

    def get_event_noblock(self):
        return self.get_event(full=True, no_block=True)

    def get_event_block(self):
        return self.get_event(wait=0, full=True)

    def iter_events(self, tag="", full=False, match_type=None, auto_reconnect=False):
        while True:
            yield self.get_event(0, tag, full, match_type)

    def fire_event(self, data, tag, timeout=1000):
        injected.fetched["acted"] = True
        if tag == "fire_master":  # how a minion's code asks for an event to be passed on
            tag, data = data["tag"], data["data"]
        return channel.ask("event", tag=tag, data=data)

    fire_master = fire_event


def get_event(node, sock_dir=None, transport=None, opts=None, listen=True, **kwargs):
    return SaltEvent(node, listen=listen)


def get_master_event(opts, sock_dir=None, listen=True, *args, **kwargs):
    return SaltEvent("master", listen=listen)


def MasterEvent(sock_dir=None, opts=None, listen=True, **kwargs):
    return SaltEvent("master", listen=listen)


def MinionEvent(opts=None, listen=True, **kwargs):
    return SaltEvent("minion", listen=listen)


class RunnerEvents:
    """A runner's __jid_event__."""

    def __init__(self, jid):
        self._jid = jid

    def fire_event(self, data, tag):
        if tag == "progress" and isinstance(data, dict) and "message" in data:
            print(data["message"])
        return channel.ask("event", tag=tagify([self._jid, tag], "run"), data=data)
