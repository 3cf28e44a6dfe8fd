"""Merges dictionaries."""
import copy
from collections.abc import Mapping


def update(dest, upd, recursive_update=True, merge_lists=False):
    if not isinstance(dest, Mapping) or not isinstance(upd, Mapping):
        raise TypeError("only dictionaries can be merged")
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = old + [item for item in new if item not in old]
        dest[key] = new
    return dest


def merge_recurse(first, second, merge_lists=False):
    return update(copy.deepcopy(first), second, merge_lists=merge_lists)


def merge_overwrite(first, second, merge_lists=False):
    return update(copy.deepcopy(first), second, recursive_update=False)


def merge(first, second, strategy="smart", renderer="yaml", merge_lists=False):
    if strategy not in ("smart", "recurse", "none", "overwrite"):
        raise ValueError("brine does not implement the merging strategy '%s'" % strategy)
    return (merge_overwrite if strategy == "overwrite" else merge_recurse)(first, second, merge_lists and strategy != "none")


def set_dict_key_value(data, keys, value, delimiter=":", ordered_dict=False):
    *parents, last = keys.split(delimiter)
    inner = data
    for key in parents:
        if not isinstance(inner.get(key), Mapping):
            inner[key] = {}
        inner = inner[key]
    inner[last] = value
    return data
