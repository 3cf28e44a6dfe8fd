"""Values as the protocol carries them."""
import binascii
import collections.abc
import json
import math

TAGS = ("$bytes", "$pairs", "$float")


def encode(message):
    return json.dumps(tag(message), separators=(",", ":")).encode() + b"\n"


def decode(line):
    return json.loads(line.decode(), object_hook=untag)


def tag(value):
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": binascii.b2a_base64(value, newline=False).decode()}
    if isinstance(value, collections.abc.Mapping):
        if all(isinstance(key, str) for key in value) and not (len(value) == 1 and next(iter(value)) in TAGS):
            return {key: tag(item) for key, item in value.items()}
        return {"$pairs": [[tag(key), tag(item)] for key, item in value.items()]}
    if isinstance(value, collections.abc.Iterable) and not hasattr(value, "prefixlen"):  # a network is no list
        return [tag(item) for item in value]
    if type(value).__str__ is not object.__str__:
        return str(value)
    raise TypeError("an object of type %s cannot leave Python" % type(value).__name__)


def untag(fields):
    if len(fields) == 1:
        if "$bytes" in fields:
            return binascii.a2b_base64(fields["$bytes"])
        if "$float" in fields:
            return float(fields["$float"])
        if "$pairs" in fields:
            return {tuple(key) if isinstance(key, list) else key: item for key, item in fields["$pairs"]}
    return fields
