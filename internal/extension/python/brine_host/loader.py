"""Loads a site's files by Salt's rules."""
import functools
import importlib
import importlib.util
import os
import sys
import types

from brine_host import device, injected

PREFIX = "salt.loaded.ext."

# The files that have loaded or are loading, by path.
loaded = {}


class Declined(Exception):
    """A module's __virtual__ said no."""


class Module:
    def __init__(self, kind, python):
        self.kind, self.python = kind, python
        # By dotted name. It is empty while the file loads.
        self.functions = {}


def load(kind, path):
    if path not in loaded:
        importlib.invalidate_caches()  # a library may have been installed since the last try
        location = os.path.dirname(path) if os.path.basename(path) == "__init__.py" else path[:-len(".py")]
        folder, stem = os.path.split(location)
        spec = importlib.util.spec_from_file_location(PREFIX + kind + "." + stem, path)
        python = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        module = loaded[path] = Module(kind, python)
        sys.path.append(folder)
        try:
            _execute(kind, python, path)
            _check_proxy(kind, vars(python))
            names = _names(python, stem)
            module.functions = _exported(python, names)
            if kind == "proxy":
                module.functions.update({name + "." + device.OBJECT: device.use_object for name in names})
        except BaseException:
            del loaded[path], sys.modules[spec.name]
            raise
        finally:
            sys.path.reverse()
            sys.path.remove(folder)
            sys.path.reverse()
    return loaded[path]


def _execute(kind, python, path):
    given, own = names_for(kind), vars(python)
    own.update(given)
    with open(path, "rb") as file:
        # A cached compilation could be of an older file with the same size and time.
        exec(compile(file.read(), path, "exec", dont_inherit=True), own)
    if own["__opts__"] is not injected.opts:
        given["__opts__"] = injected.opts_over(own["__opts__"])
    if kind == "grains":
        del given["__salt__"]  # Salt gives grains none, so they make their own
    own.update(given)
    if callable(own.get("__init__")):
        own["__init__"](own["__opts__"])


def _check_proxy(kind, own):
    """On a proxy agent, grains and drivers must say that they are meant for its type."""
    if kind in ("grains", "proxy") and "proxyid" in injected.opts:
        wanted = injected.opts.get("proxy", {}).get("proxytype")
        if not wanted or not any(name in own.get("__proxyenabled__", ()) for name in (wanted, "*")):
            raise Declined("its __proxyenabled__ does not list %s" % wanted)


def _names(python, stem):
    """Return the names under which a module loads."""
    own = vars(python)
    name = stem
    if "__virtual__" in own:
        verdict, reason = own["__virtual__"](), None
        if isinstance(verdict, tuple):
            verdict, reason = (verdict + (None,))[:2]
        if not verdict:
            raise Declined("its __virtual__ returned False" + (": %s" % reason if reason else ""))
        name = verdict if isinstance(verdict, str) else own.get("__virtualname__", stem)
    return [name] + list(own.get("__virtual_aliases__", ()))


def _exported(python, names):
    own, functions = vars(python), {}
    for attribute in own.get("__load__") or sorted(own):
        function = own.get(attribute)
        defined_here = isinstance(function, types.FunctionType) and (function.__module__ or "").startswith(PREFIX)
        if attribute.startswith("_") or getattr(function, "brine_unavailable", False):
            continue
        if defined_here or isinstance(function, functools.partial):
            for name in names:
                functions[name + "." + own.get("__func_alias__", {}).get(attribute, attribute)] = function
    return functions


def find(kind, path, name):
    """Return a function, or None if its module declines."""
    try:
        return load(kind, path).functions.get(name)
    except Declined:
        return None


def names_for(kind: str) -> dict:
    """Return the globals for a module of a kind."""
    return injected.names(kind, find, device.Proxy(injected.opts, loaded))
