"""__proxy__, and the objects that stay behind in a driver's process."""
import collections
import collections.abc

from brine_host import channel

OBJECT = "_object"
MARK = "__brine_object__"
MAX_OBJECTS = 1024

# In a driver's process: what other processes have been given a number for.
_objects = collections.OrderedDict()


def export(value):
    """Replace what is not plain data by its number."""
    if value is None or isinstance(value, (str, bytes, int, float)):
        return value
    if isinstance(value, collections.abc.Mapping):
        return {key: export(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, collections.abc.Iterator, collections.abc.MappingView)):
        return [export(item) for item in value]
    _objects[id(value)] = _objects.pop(id(value), value)
    while len(_objects) > MAX_OBJECTS:
        _objects.popitem(last=False)
    return {MARK: id(value)}


def _replace(value, resolve):
    if isinstance(value, Remote):
        return {MARK: value._number}
    if isinstance(value, dict):
        return resolve(value[MARK]) if MARK in value else {key: _replace(item, resolve) for key, item in value.items()}
    return [_replace(item, resolve) for item in value] if isinstance(value, (list, tuple)) else value


def _held(number):
    if number not in _objects:
        raise ReferenceError("the driver no longer has that object; ask it again")
    return _objects[number]


def serve(function, args, kwargs):
    """Answer a call in the driver's process."""
    return export(function(*_replace(args, _held), **_replace(kwargs, _held)))


def use_object(*args, **kwargs):
    target, action, rest = args[0], args[1], args[2:]
    if action == "get":
        return [getattr(target, rest[0])] if hasattr(target, rest[0]) else []
    return target(*rest, **kwargs) if action == "call" else str(target)


def _ask(name, args, kwargs):
    return _replace(channel.ask("device", name=name, args=_replace(args, Remote), kwargs=_replace(kwargs, Remote)), Remote)


class Remote:
    """An object of the driver's, whose attributes can be read and called."""

    def __init__(self, number):
        object.__setattr__(self, "_number", number)

    def __getattr__(self, name):
        found = _ask(OBJECT, [self, "get", name], {})
        if not found:
            raise AttributeError("the driver's object has no attribute %r" % name)
        return found[0]

    def __setattr__(self, name, value):
        self.__getattr__("__setattr__")(name, value)

    def __call__(self, *args, **kwargs):
        return _ask(OBJECT, [self, "call", *args], kwargs)

    def __str__(self):
        return _ask(OBJECT, [self, "str"], {})


class Proxy(collections.abc.Mapping):
    """The driver's functions, by dotted name. It is empty but on a proxy agent."""

    def __init__(self, opts, loaded):
        self._opts, self._loaded = opts, loaded

    def _functions(self):
        if channel.request.get("kind") == "proxy":
            return self._loaded[channel.request["path"]].functions
        if "proxyid" not in self._opts or "proxy" not in self._opts:
            return {}
        prefix = "%s." % self._opts["proxy"].get("proxytype")
        return {prefix + name: lambda *args, _name=name, **kwargs: _ask(_name, args, kwargs) for name in channel.ask("device")}

    def __getitem__(self, name):
        return self._functions()[name]

    def __iter__(self):
        return iter(self._functions())

    def __len__(self):
        return len(self._functions())
