"""Job ids."""
import datetime


def gen_jid(opts=None):
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y%m%d%H%M%S%f")


def is_jid(jid):
    return isinstance(jid, str) and len(jid) == 20 and jid.isdigit()
