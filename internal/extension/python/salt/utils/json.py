"""JSON."""
import json

from salt.utils.data import plain

load, loads = json.load, json.loads


def dumps(obj, **kwargs):
    kwargs.setdefault("ensure_ascii", False)
    return json.dumps(plain(obj), **kwargs)


def dump(obj, file, **kwargs):
    file.write(dumps(obj, **kwargs))


def find_json(raw):
    """Return the first JSON document that starts a line of some output."""
    lines = raw.splitlines(True)
    for start, line in enumerate(lines):
        if line.lstrip().startswith(("{", "[")):
            try:
                return json.JSONDecoder().raw_decode("".join(lines[start:]).lstrip())[0]
            except ValueError:
                pass
    raise ValueError("no JSON was found")
