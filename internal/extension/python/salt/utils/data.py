"""Nested data."""
from collections.abc import Mapping

from brine_host import injected

_MISSING = object()


def plain(data):
    """Return the dictionary behind __pillar__ and its kin, and anything else as it is."""
    return data.value() if isinstance(data, injected.Data) else data


def _convert(data, leaf):
    if isinstance(data, Mapping):
        return {_convert(key, leaf): _convert(item, leaf) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        return type(data)(_convert(item, leaf) for item in data)
    return leaf(data)


def decode(data, encoding=None, errors="strict", keep=False, **kwargs):
    def leaf(item):
        try:
            return item.decode(encoding or "utf-8", errors) if isinstance(item, (bytes, bytearray)) else item
        except UnicodeDecodeError:
            if keep:
                return item
            raise

    return _convert(data, leaf)


def encode(data, encoding=None, errors="strict", **kwargs):
    return _convert(data, lambda item: item.encode(encoding or "utf-8", errors) if isinstance(item, str) else item)


decode_dict = decode_list = decode
encode_dict = encode_list = encode


def _step(data, key):
    number = int(key) if isinstance(key, str) and key.lstrip("-").isdigit() else key
    if isinstance(data, Mapping):
        return data.get(key, data.get(number, _MISSING))
    if not isinstance(data, list):
        return _MISSING
    for item in data:
        if isinstance(item, Mapping) and _step(item, key) is not _MISSING:
            return _step(item, key)
    return data[number] if isinstance(number, int) and -len(data) <= number < len(data) else _MISSING


def traverse_dict_and_list(data, key, default=None, delimiter=":"):
    for part in key if isinstance(key, (list, tuple)) else str(key).split(delimiter):
        data = _step(data, part)
    return default if data is _MISSING else data


traverse_dict = traverse_dict_and_list


def compare_dicts(old=None, new=None):
    old, new = old or {}, new or {}
    return {
        key: {"old": old.get(key, ""), "new": new.get(key, "")}
        for key in list(new) + list(old) if old.get(key, _MISSING) != new.get(key, _MISSING)
    }


def compare_lists(old=None, new=None):
    old, new = old or [], new or []
    sides = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in sides.items() if items}


def is_true(value=None):
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return value.lower() == "true"
    return value > 0 if isinstance(value, (int, float)) else bool(value)


def is_list(value):
    return isinstance(value, list)


def is_dictlist(data):
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(data, strict=False, recurse=False):
    packed = {}
    for item in data if isinstance(data, list) else [data]:
        if isinstance(item, Mapping):
            packed.update((key, repack_dictlist(value, recurse=True) if recurse and is_dictlist(value) else value) for key, value in item.items())
        elif strict:
            return {}
        else:
            packed[item] = None
    return packed


def exactly_n(items, amount=1):
    return sum(1 for item in items if item) == amount


def exactly_one(items):
    return exactly_n(items)


def stringify(items):
    return [item.decode() if isinstance(item, bytes) else str(item) for item in items]


def sorted_ignorecase(items):
    return sorted(items, key=str.lower)
