"""The names that Salt's loader gives to a module. Each stands for something of the current call."""
import collections
import collections.abc
import copy
import importlib
import os

from brine_host import channel

MAX_CONTEXTS = 16

# What has been fetched during the current call.
fetched = {}
_contexts = collections.OrderedDict()


def _context():
    scope = (channel.request or {}).get("scope")
    context = _contexts[scope] = _contexts.pop(scope, {})
    while len(_contexts) > MAX_CONTEXTS:
        _contexts.popitem(last=False)
    return context


def _once(key, fetch):
    if key not in fetched:
        fetched[key] = fetch()
    return fetched[key]


class Opts(dict):
    """Fetches the two large entries only if they are used."""

    def __missing__(self, key):
        if key not in ("grains", "pillar"):
            raise KeyError(key)
        return (grains if key == "grains" else pillar).value()

    def get(self, key, default=None):
        return self[key] if key in self or key in ("grains", "pillar") else default


def _opts():
    found = Opts(channel.ask("opts"))
    cachedir = found.get("cachedir", "")
    for key, default in (
        ("test", False), ("transport", "zeromq"), ("__role", "master"), ("saltenv", None), ("pillarenv", None),
        ("sock_dir", os.path.join(cachedir, "sock")), ("extension_modules", os.path.join(cachedir, "extmods")),
    ):
        found.setdefault(key, default)
    if "test" in channel.request:
        found["test"] = channel.request["test"]
    return found


class Data(collections.abc.MutableMapping):
    """A dictionary that is fetched on first use in each call."""

    def __init__(self, value):
        self.value = value

    def __getitem__(self, key):
        return self.value()[key]

    def __setitem__(self, key, item):
        self.value()[key] = item

    def __delitem__(self, key):
        del self.value()[key]

    def __iter__(self):
        return iter(self.value())

    def __len__(self):
        return len(self.value())

    def __repr__(self):
        return repr(self.value())

    def copy(self):
        return copy.copy(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo):
        return copy.deepcopy(self.value(), memo)


opts = Data(lambda: _once("opts", _opts))
grains = Data(lambda: _once("grains", lambda: channel.ask("grains")))
pillar = Data(lambda: _once("pillar", lambda: channel.ask("pillar")))
context = Data(_context)


def opts_over(defaults):
    """Return the settings for a module that declares defaults for them."""
    return Data(lambda: _once(id(defaults), lambda: Opts(defaults, **opts.value())))


class Lowstate(collections.abc.Sequence):
    def __getitem__(self, index):
        return _once("lowstate", lambda: channel.ask("lowstate"))[index]

    def __len__(self):
        return len(self[:])


def _remote(what, name, **fields):
    def call(*args, **kwargs):
        more = {"test": bool(opts["test"])} if what == "state" else {}
        result = channel.ask(what, name=name, args=args, kwargs=kwargs, **fields, **more)
        if name.startswith(("grains.", "saltutil.", "pillar.refresh")):
            fetched.pop("grains", None)
            fetched.pop("pillar", None)
        return result

    call.__name__ = name.rpartition(".")[2]
    return call


def built_in(module, name):
    """Return salt.modules.MODULE.NAME: brine's own function, whatever overrides it."""
    if module == "cmdmod":
        module, name = "cmd", {"_run_quiet": "run", "_run_all_quiet": "run_all", "_retcode_quiet": "retcode"}.get(name, name)
    return _remote("function", module + "." + name.rstrip("_"), builtin=True)


def _stand_in(name):
    """Return what __utils__ has of Salt's own under a name, or None."""
    module, _, function = name.partition(".")
    try:
        return getattr(importlib.import_module("salt.utils." + module), function, None)
    except ImportError:
        return None


class Functions(collections.abc.MutableMapping):
    """__salt__ and its kin. A function in Python is called directly, so it can be given any object."""

    def __init__(self, kind, find):
        self._kind, self._find_in_file = kind, find
        self._own = {}

    def _find(self, name):
        found = channel.ask("lookup", kind=self._kind, name=name)
        for path in found["paths"]:
            function = self._find_in_file(self._kind, path, name)
            if function:
                return function
        if self._kind == "utils":
            return _stand_in(name)
        return _remote("state" if self._kind == "states" else "function", name) if found["known"] else None

    def __getitem__(self, name):
        function = self._own.get(name) or _once((self._kind, name), lambda: self._find(name))
        if function is None:
            raise KeyError(name)
        return function

    def __setitem__(self, name, function):
        self._own[name] = function

    def __delitem__(self, name):
        del self._own[name]

    def __iter__(self):
        return iter(_once((self._kind,), lambda: channel.ask("names", kind=self._kind)))

    def __len__(self):
        return len(list(iter(self)))

    def __bool__(self):
        return True

    def __getattr__(self, module):
        if module.startswith("_"):
            raise AttributeError(module)
        return _Dotted(self, module)


class _Dotted:
    """Serves salt.cmd.run(...)."""

    def __init__(self, functions, module):
        self._functions, self._module = functions, module

    def __getattr__(self, name):
        try:
            return self._functions[self._module + "." + name]
        except KeyError as missing:
            raise AttributeError("there is no function %s" % missing) from None


class Runners:
    """The runners, for code whose __salt__ holds execution functions."""

    def __getitem__(self, name):
        return _remote("runner", name)


def names(kind, find, proxy):
    """Return the globals for a module of a kind. find is the loader's, which returns a function from a file."""
    given = {
        "__salt__": Functions("runners" if kind == "runners" else "modules", find), "__utils__": Functions("utils", find),
        "__opts__": opts, "__grains__": grains, "__pillar__": pillar, "__context__": context, "__proxy__": proxy,
    }
    if kind == "states":
        given.update(__states__=Functions("states", find), __lowstate__=Lowstate())
    if kind in ("engines", "pillar"):
        given.update(__runners__=Runners(), __runner__=Runners())
    return given
